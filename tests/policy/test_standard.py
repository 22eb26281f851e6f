import pytest

from gitops.config.loader import ConfigText, load_config
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import path_text
from gitops.policy.standard import Standard
from gitops.policy.violation import Fault
from tests.support.workloads import pod, workload


def judged(rules, body, stand_ins=()):
    config = load_config(ConfigText(f"policy:\n  requiredLabels: {rules}".encode(), "config.yaml"))
    return Standard(config.policy.rules).violations(body, "default", stand_ins)


def test_custom_workloads_are_searched_through_their_lists():
    spec = {"headGroupSpec": {"template": pod({"team": "a"})}, "workerGroupSpecs": [{}, {"template": {}}]}
    cluster = {"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": {"name": "a"}, "spec": spec}
    assert [path_text(one.block) for one in judged("[team]", cluster)] == [
        "spec.workerGroupSpecs[1].template.metadata.labels"
    ]


def test_a_kind_of_the_same_name_in_another_group_is_no_workload():
    assert judged("[team]", workload("Deployment") | {"apiVersion": "other.example/v1"}) == []


def test_labels_that_a_controller_adds_count_as_present():
    rules = "[job-name, pod-template-hash]"
    assert [one.label for one in judged(rules, workload("CronJob"))] == ["pod-template-hash"]
    assert [one.label for one in judged(rules, workload("Deployment"))] == ["job-name"]


def test_an_object_without_a_namespace_is_in_the_default_one():
    assert judged("[{name: team, exemptNamespaces: [default]}]", pod()) == []
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a"}}
    assert judged("[{name: team, exemptNamespaces: ['*'], resourceMatchers: [{allMatcher: {}}]}]", role)


@pytest.mark.parametrize("body", [pod({"team": "${T}"}), pod({"${KEY}": "a"}), pod(namespace="${NS}")])
def test_what_is_not_known_is_not_denied(body):
    rules = "[{name: team, pattern: '[a-z]+', exemptNamespaces: [free]}]"
    assert [(one.fault, one.denies) for one in judged(rules, body, ["${"])] == [(Fault.UNKNOWN, False)]
    assert [one.denies for one in judged(rules, body)] == [True]


def test_a_label_that_two_rules_ask_for_is_reported_once_and_denied():
    warn = "{name: team, action: warn}"
    assert [one.denies for one in judged(f"[{warn}, team, {warn}]", pod())] == [True]


@pytest.mark.parametrize(
    ("rules", "complaint"),
    [
        ("['a b']", "'a b' is not a label's key"),
        ("[{name: a, pattern: '('}]", "not a valid regular expression"),
        ("[{name: a, action: block}]", "unknown value"),
        ("[{name: a, exemptNamespace: [b]}]", "did you mean 'exemptNamespaces'"),
    ],
)
def test_a_bad_rule_is_refused_with_its_line(rules, complaint):
    with pytest.raises(GitopsError, match=r"config\.yaml:\d") as refusal:
        judged(rules, pod())
    assert complaint in str(refusal.value)
