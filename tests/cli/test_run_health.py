"""`gitops run` while a unit is not healthy, and while it only observes."""

import json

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


def test_a_slow_rollout_is_reported_and_then_waited_for(from_file, git_repo, kubectl, namespace, app_value):
    git_repo.commit(
        {
            "clusters/prod/units.yaml": unit("web", wait=True, timeout="1h") + unit("app", needs=["web"]),
            "web/all.yaml": deployment("web", namespace),
            "app/all.yaml": config_map("app", namespace, v="arrived"),
        }
    )
    running = from_file(settings(git_repo.url, interval="1h"))
    running.logs("unit progressing", "Deployment")
    counts = dict.fromkeys(
        ["observedGeneration", "replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], 1
    )
    status = counts | {
        "conditions": [
            {"type": "Available", "status": "True"},
            {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
        ]
    }
    kubectl(
        "patch",
        "deployment/web",
        "-n",
        namespace,
        "--subresource=status",
        "-p",
        json.dumps({"status": status}),
    )
    assert eventually(app_value) == "arrived"
