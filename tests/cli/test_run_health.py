"""`gitops run` while a unit is not healthy, and while it only observes."""

from tests.support.cluster import deployment
from tests.support.flux import config_map, unit
from tests.support.running import app, settings
from tests.support.waiting import eventually


def test_a_health_wait_does_not_block_the_commit_that_mends_it(from_file, git_repo, namespace, app_value):
    files = {
        "clusters/prod/units.yaml": unit("web", wait=True, timeout="1h") + unit("app", needs=["web"]),
        "web/all.yaml": deployment("web", namespace),
        "app/all.yaml": config_map("app", namespace, v="arrived"),
    }
    git_repo.commit(files)
    running = from_file(settings(git_repo.url, interval="500ms"))
    running.logs("unit progressing", "Deployment")
    assert app_value() == ""
    git_repo.commit({"web/all.yaml": config_map("mended", namespace)})
    assert eventually(app_value) == "arrived"


def test_observing_reports_drift_and_changes_nothing(from_file, git_repo, kubectl, namespace, app_value):
    git_repo.commit(app(namespace, "one"))
    applying = from_file(settings(git_repo.url))
    applying.logs("synced")
    applying.stops_cleanly()
    kubectl("patch", "configmap", "app", "-n", namespace, "-p", '{"data": {"v": "edited"}}')
    observing = from_file(settings(git_repo.url) + "sync: {mode: observe}\n")
    eventually(lambda: "drift: data.v" in str(observing.entries()))
    assert app_value() == "edited"
