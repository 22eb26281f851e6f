import json
import threading

import pytest

from gitops.config.image_rules import Images
from gitops.config.matchers import NameMatcher, ResourceMatcher
from gitops.config.policy import LabelRule
from gitops.manifest.objects import ObjectId
from gitops.render.steps.pinning import ImageSettings
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Renders
from tests.support.cluster import namespace_object
from tests.support.flux import config_map, secret, unit
from tests.support.running import settings
from tests.support.tenants import problems, tenant_root
from tests.support.waiting import eventually


@pytest.fixture
def new_reconciler(client, namespace, registry):
    def make():
        images = Images(resolve=True, certificate_authority=registry.ca)
        chosen = ImageSettings(images, pull_secrets=(ObjectId("", "Secret", namespace, "pull"),))
        return Reconciler(client, Instance(namespace, "test"), renders=Renders(images=chosen))

    return make


@pytest.fixture
def reconciler(new_reconciler):
    return new_reconciler()


@pytest.fixture
def login(namespace, registry):
    return secret("pull", namespace, **{key: data.decode() for key, data in registry.pull_secret().items()})


@pytest.fixture
def uses(namespace, registry):
    return lambda name, image="app:1": config_map(name, namespace, image=f"{registry.host}/{image}")


def digest_in(found):
    return found["data"]["image"].partition("@")[2]


def test_a_moved_tag_is_followed_and_an_outage_changes_nothing(
    sync, registry, login, uses, live, new_reconciler, monkeypatch
):
    first = registry.push_image("app:1")
    assert sync({"root/all.yaml": login + unit("app"), "app/all.yaml": uses("app")}).ok
    assert digest_in(live("configmap", "app")) == first

    second = registry.push_image("app:1")
    with monkeypatch.context() as patch:
        patch.delattr("gitops.kustomize.build")
        assert sync().ok
    assert digest_in(live("configmap", "app")) == second

    registry.down = True
    for _ in range(3):
        report = sync()
        assert report.ok
        assert "keeps its last digest" in str([one.warnings for one in report.units])
    assert "ConfigMap" in problems(sync(using=new_reconciler()))
    assert digest_in(live("configmap", "app")) == second


def test_a_unit_with_an_unknown_tag_applies_and_prunes_nothing(sync, registry, login, uses, live, namespace):
    registry.push_image("app:1")
    assert sync({"root/all.yaml": login + unit("app"), "app/all.yaml": uses("old")}).ok
    report = sync({"app/all.yaml": uses("old", "app:2") + config_map("new", namespace)})
    assert "data.image" in problems(report)
    assert live("configmap", "old")
    assert not live("configmap", "new")


def test_units_are_resolved_side_by_side(sync, registry, login, uses):
    together = threading.Barrier(2, timeout=20)

    def meet(request):
        if "/manifests/" in request.path and request.headers["Authorization"]:
            together.wait()

    for name in "ab":
        registry.push_image(f"{name}:1")
    registry.intercept = meet
    files = {f"{name}/all.yaml": uses(name, f"{name}:1") for name in "ab"}
    report = sync({"root/all.yaml": login + unit("a") + unit("b", needs=["a"]), **files})
    assert report.ok, problems(report)
    assert not together.broken


def test_a_tenant_gets_no_login_and_nothing_learnt_with_one(
    sync, registry, login, uses, live, namespace, monkeypatch
):
    monkeypatch.setenv("DOCKER_CONFIG", str(registry.env["DOCKER_CONFIG"]))
    registry.push_image("app:1")
    public = registry.push_image("public/app:1")
    root = tenant_root(namespace) + login + uses("admin")
    assert sync({"root/all.yaml": root, "team/all.yaml": uses("open", "public/app:1")}).ok
    assert digest_in(live("configmap", "open")) == public
    for registry.down in (False, True):
        assert "data.image" in problems(sync({"team/all.yaml": uses("private")}))
        assert not live("configmap", "private")


def test_run_rolls_out_a_tag_with_no_commit(start, git_repo, registry, uses, namespace, kubectl, write_files):
    def running(digest):
        listing = ("get", "configmap", "-n", namespace, "-o", "jsonpath={.items[*].data.image}")
        return lambda: digest in kubectl(*listing).stdout

    first = registry.push_image("public/app:1")
    git_repo.commit({"clusters/prod/app.yaml": namespace_object(namespace) + uses("app", "public/app:1")})
    text = settings(git_repo.url) + f"images: {json.dumps({'certificateAuthority': registry.ca})}"
    config = write_files({"config.yaml": text}) / "config.yaml"
    start("--config", config, "-n", namespace, "--resolve-images")
    eventually(running(first))
    eventually(running(registry.push_image("public/app:1")))


def test_no_registry_is_asked_for_units_that_are_not_applied(sync, registry, login, uses):
    registry.push_image("app:1")
    files = {f"{name}/all.yaml": uses(name, f"{name}:1") for name in ("app", "theirs", "below")}
    files["paused/all.yaml"] = unit("below")
    files["root/all.yaml"] = login + unit("app") + unit("theirs") + unit("paused", suspend=True)
    report = sync(files, takes=lambda one: one.id.name != "theirs")
    assert report.ok, problems(report)
    assert registry.asked() == [("HEAD", "/v2/app/manifests/1")]


@pytest.mark.parametrize("obstacle", ["an unknown tag", "a missing label"])
def test_what_moves_into_a_failing_unit_or_lies_below_it_is_not_pruned(
    sync, registry, login, uses, live, namespace, obstacle
):
    registry.push_image("app:1")
    files = {name + "/all.yaml": config_map(name, namespace) for name in ("below", "from")}
    files |= {"from/moves.yaml": config_map("moves", namespace), "to/all.yaml": unit("below")}
    assert sync({"root/all.yaml": login + unit("from") + unit("to"), **files}).ok
    aim = (ResourceMatcher(name_matcher=NameMatcher("bad")),)
    rules = (LabelRule("team", resource_matchers=aim),) if "label" in obstacle else ()
    arrivals = config_map("moves", namespace) + uses("bad", "app:1" if rules else "app:2")
    assert not sync({"from/moves.yaml": "", "to/all.yaml": arrivals}, required_labels=rules).ok
    assert live("configmap", "moves")
    assert live("configmap", "below")


def test_run_keeps_its_digests_when_the_settings_change(
    start, git_repo, registry, uses, namespace, live, write_files
):
    first = registry.push_image("public/app:1")
    app = namespace_object(namespace) + uses("app", "public/app:1")
    git_repo.commit({"clusters/prod/app.yaml": app})
    text = settings(git_repo.url) + f"images: {json.dumps({'certificateAuthority': registry.ca})}\n"
    config = write_files({"config.yaml": text}) / "config.yaml"
    process = start("--config", config, "-n", namespace, "--resolve-images")
    eventually(lambda: live("configmap", "app"))
    registry.down = True
    config.write_text(text + "policy: {requiredLabels: [team]}\n")
    process.logs("settings changed")
    git_repo.commit({"clusters/prod/app.yaml": app + uses("later", "public/app:1")})
    eventually(lambda: live("configmap", "later"))
    assert digest_in(live("configmap", "later")) == first


def test_units_go_on_sharing_an_object_that_is_pinned(sync, registry, login, uses):
    registry.push_image("app:1")
    files = {f"{name}/all.yaml": uses("shared") for name in "ab"}
    assert sync({"root/all.yaml": login + unit("a") + unit("b"), **files}).ok
    assert problems(sync()) == ""
