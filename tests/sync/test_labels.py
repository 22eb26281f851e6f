import yaml

from gitops.config.policy import LabelRule
from gitops.sync.reporting.report import Outcome
from tests.support.flux import config_map, unit
from tests.support.reports import outcomes
from tests.support.workloads import pod


def test_a_denied_unit_is_left_as_it_is_while_others_prune(sync, live, namespace):
    rules = {"required_labels": (LabelRule("team"),)}
    files = {
        "root/units.yaml": unit("denied") + unit("other"),
        "denied/all.yaml": config_map("mine", namespace) + unit("child") + unit("leaving"),
        "child/all.yaml": config_map("below", namespace),
        "leaving/all.yaml": config_map("left", namespace),
        "other/all.yaml": config_map("stays", namespace) + config_map("goes", namespace),
    }
    assert sync(files, **rules).ok

    bare = yaml.safe_dump(pod(namespace=namespace))
    changes = {
        "denied/all.yaml": bare + config_map("new", namespace) + unit("child"),
        "child/all.yaml": config_map("new-below", namespace),
        "other/all.yaml": config_map("stays", namespace),
    }
    report = sync(changes, **rules)
    assert (outcomes(report)["denied"], outcomes(report)["other"]) == (Outcome.FAILED, Outcome.APPLIED)
    assert f"Pod/{namespace}/one: missing required label team" in str(report.errors[0])
    names = ("mine", "below", "left", "new", "new-below", "goes")
    assert [name for name in names if live("configmap", name)] == ["mine", "below", "left"]

    report = sync(required_labels=(LabelRule("team", action="warn"),))
    assert report.ok
    assert any("missing required label team" in text for one in report.units for text in one.warnings)
    assert live("pod", "one")
    assert not live("configmap", "mine")


def test_a_dry_run_and_a_diff_foresee_the_denial(gitops, write_files, kubeconfig, namespace):
    files = {"root/pod.yaml": yaml.safe_dump(pod()), "config.yaml": "policy: {requiredLabels: [team]}"}
    options = ("root", "--config", "config.yaml", "--kubeconfig", kubeconfig, "-n", namespace)
    for command in (("sync", "--dry-run"), ("diff", "all")):
        result = gitops(*command, *options, cwd=write_files(files))
        assert result.returncode == 2
        assert "missing required label team" in result.stderr
