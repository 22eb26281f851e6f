"""The webhook as `gitops install` registers it, and its agreement with `check` and with a sync."""

import base64
import json
from copy import deepcopy
from functools import partial

import pytest

from gitops.config.loader import ConfigText, load_config
from gitops.install.webhook_rules import webhooks
from gitops.sandbox.cluster import Sandbox
from tests.support.cluster import namespace_object
from tests.support.files import write_tree
from tests.support.flux import unit
from tests.support.waiting import eventually
from tests.support.webhook import Webhook
from tests.support.workloads import owned_by, pod, workload

CONFIG = """
policy:
  requiredLabels:
  - {name: team, pattern: "[a-z]*", exemptNamespaces: ["free-*"]}
  - name: schedule
    action: warn
    resourceMatchers: [{apiGroupKindMatcher: {apiGroup: batch, kind: CronJob}}]
  - name: cost
    resourceMatchers:
    - apiVersionKindMatcher: {apiVersion: v1, kind: Namespace}
    - nameMatcher: {kind: Secret}
  - name: audit
    resourceMatchers:
    - andMatcher: {matchers: [{apiGroupKindMatcher: {kind: Pod}}, {hasAnnotationMatcher: {keys: [audited]}}]}
  - name: tier
    scope: pods
    resourceMatchers:
    - andMatcher:
        matchers:
        - hasNamespaceMatcher: {names: [strict]}
        - notMatcher: {matcher: {nameMatcher: {kind: Job}}}
  - {name: job-name, resourceMatchers: [{nameMatcher: {kind: Job}}]}
"""
TEAM = {"team": "a"}
KINDS = "Deployment StatefulSet DaemonSet ReplicaSet ReplicationController PodTemplate Job".split()  # noqa: SIM905


def plain(kind, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata}


def audited(body):
    body["spec"]["template"]["metadata"]["annotations"] = {"audited": "yes"}
    return body


def named(name, body):
    body = deepcopy(body)
    body["metadata"] |= (
        {"name": name} if body["kind"] == "Namespace" else {"name": name, "namespace": home(body)}
    )
    return body


def home(body):
    return body["metadata"].get("namespace", "shop")


TABLE = {
    "bare-pod": ("deny", pod()),
    "labelled-pod": ("pass", pod(TEAM)),
    "empty-value": ("pass", pod({"team": ""})),
    "partly-matching-value": ("deny", pod({"team": "a1"})),
    "exempt-namespace": ("pass", pod(namespace="free-1")),
    **{f"bare-{kind.lower()}": ("deny", workload(kind)) for kind in [*KINDS, "CronJob"]},
    **{f"labelled-{kind.lower()}": ("pass", workload(kind, TEAM)) for kind in KINDS},
    "labelled-cronjob": ("warn", workload("CronJob", TEAM)),
    "labelled-outside": ("deny", workload("Deployment") | {"metadata": {"labels": TEAM}}),
    "uncovered-kind": ("pass", plain("ConfigMap", namespace="strict")),
    "named-kind": ("deny", plain("Secret")),
    "bare-namespace": ("deny", plain("Namespace")),
    "labelled-namespace": ("pass", plain("Namespace", labels={"cost": "1"})),
    "rule-for-pods": ("deny", pod(TEAM, annotations={"audited": "yes"})),
    "rule-for-pods-in-a-template": ("deny", audited(workload("Deployment", TEAM))),
    "strict-pod": ("deny", pod(TEAM, namespace="strict")),
    "left-out-job": ("pass", workload("Job", TEAM, namespace="strict")),
    "pod-of-that-job": ("pass", pod(TEAM, namespace="strict", ownerReferences=owned_by("batch/v1", "Job"))),
    "bare-pod-of-a-job": ("deny", pod(ownerReferences=owned_by("batch/v1", "Job"))),
}
EXPECTED = {name: verdict for name, (verdict, _) in TABLE.items()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    files = {f"{name}/it.yaml": json.dumps(named(name, body)) for name, (_, body) in TABLE.items()}
    files |= {"root/units.yaml": "".join(map(unit, TABLE)), "config.yaml": CONFIG}
    return write_tree(tmp_path_factory.mktemp("repository"), files)


@pytest.fixture(scope="module")
def cluster(kubectl_for, repository, gitops, tmp_path_factory):
    """Gives kubectl, and the report of a sync that ran before the webhook was registered."""
    folder = tmp_path_factory.mktemp("webhook")
    with Sandbox() as sandbox, Webhook(folder, "--config", repository / "config.yaml") as webhook:
        kubectl = kubectl_for(sandbox.kubeconfig)
        kubectl(
            "create", "-f", "-", input="".join(map(namespace_object, ["shop", "strict", "free-1", "own"]))
        )
        old = [pod(name="old", finalizers=["example.com/hold"]), workload("Deployment", name="old")]
        kubectl("create", "-n", "shop", "-f", "-", input="\n".join(map(json.dumps, old)))
        options = ("--config", "config.yaml", "--kubeconfig", sandbox.kubeconfig, "-o", "json")
        synced = json.loads(gitops("sync", "root", *options, cwd=repository).stdout)

        client = {
            "url": f"https://127.0.0.1:{webhook.port}/validate",
            "caBundle": base64.b64encode(webhook.authority.cert_pem.bytes()).decode(),
        }
        entries = webhooks(load_config(ConfigText(CONFIG.encode(), "")), "own", client)
        registration = plain("ValidatingWebhookConfiguration", name="labels") | {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "webhooks": [entry | {"timeoutSeconds": 30} for entry in entries],
        }
        kubectl("create", "-f", "-", input=json.dumps(registration))
        eventually(lambda: admission(kubectl, named("probe", pod())) == "deny")
        yield kubectl, synced


@pytest.fixture(scope="module")
def as_user(cluster):
    """as_user(name) gives kubectl for one who may do everything, and is not in system:masters."""

    def bind(name):
        return partial(cluster[0], "--as", name, "--as-group=writers")

    cluster[0]("create", "clusterrolebinding", "writers", "--clusterrole=cluster-admin", "--group=writers")
    eventually(lambda: admission(bind("probe"), pod(namespace="own")) == "pass")
    return bind


def admission(kubectl, body):
    result = kubectl("create", "--dry-run=server", "-f", "-", input=json.dumps(body), check=False)
    if result.returncode:
        return "deny" if "denied the request" in result.stderr else result.stderr
    return "warn" if "required label" in result.stderr else "pass"


def test_the_verdicts_of_check(gitops, repository):
    result = gitops("check", "root", "--config", "config.yaml", "-o", "json", cwd=repository)
    found = sorted(json.loads(result.stdout)["violations"], key=lambda one: one["action"] == "deny")
    assert dict.fromkeys(TABLE, "pass") | {one["name"]: one["action"] for one in found} == EXPECTED


def test_the_verdicts_of_a_sync(cluster):
    def verdict(report):
        if report["errors"]:
            is_denied = "policy.requiredLabels" in report["errors"][0] and not report["objects"]
            return "deny" if is_denied else report["errors"]
        return "warn" if "required label" in str(report["warnings"]) else "pass"

    assert {one["name"].partition("/")[2]: verdict(one) for one in cluster[1]["units"][1:]} == EXPECTED


def test_the_verdicts_of_the_webhook(cluster):
    found = {name: admission(cluster[0], named(f"{name}-2", body)) for name, (_, body) in TABLE.items()}
    assert found == EXPECTED


@pytest.mark.parametrize("excluded", ["kube-system", "own"])
def test_it_cannot_block_its_own_restart(cluster, excluded):
    assert admission(cluster[0], pod(namespace=excluded)) == "pass"


def test_an_old_pod_can_lose_its_finalizer_and_be_deleted(cluster):
    kubectl, old = cluster[0], ("pod/old", "-n", "shop")
    kubectl("label", *old, "other=label")
    kubectl("patch", *old, "--subresource=status", "--type=merge", "-p", '{"status": {"phase": "Failed"}}')
    kubectl("delete", *old, "--wait=false")
    kubectl("patch", *old, "--type=merge", "-p", '{"metadata": {"finalizers": null, "labels": null}}')
    assert not kubectl("get", *old, "--ignore-not-found").stdout


def test_an_old_workload_scales_but_does_not_roll_out(cluster):
    kubectl, old = cluster[0], ("deployment/old", "-n", "shop")
    kubectl("patch", *old, "-p", '{"spec": {"replicas": 3}}')
    assert "missing required label team" in kubectl("set", "image", *old, "main=new", check=False).stderr


@pytest.mark.parametrize("through", [(), ("--subresource=status",)])
@pytest.mark.parametrize("value", [None, "B"])
def test_a_label_cannot_be_spoilt_later(cluster, through, value):
    patch = json.dumps({"metadata": {"labels": {"team": value}}})
    result = cluster[0]("patch", "pod/labelled-pod", "-n", "shop", *through, "-p", patch, check=False)
    assert "denied the request" in result.stderr


@pytest.mark.parametrize(
    ("user", "owner", "verdict"),
    [
        ("system:serviceaccount:kube-system:job-controller", ("batch/v1", "Job"), "pass"),
        ("system:kube-controller-manager", ("batch/v1", "Job"), "pass"),
        ("system:serviceaccount:argo:rollouts", ("argoproj.io/v1alpha1", "Rollout"), "pass"),
        ("system:serviceaccount:strict:deployer", ("batch/v1", "Job"), "deny"),
        ("developer", ("batch/v1", "Job"), "deny"),
        ("developer", ("argoproj.io/v1alpha1", "Rollout"), "deny"),
    ],
)
def test_an_owner_is_believed_only_from_a_controller(as_user, user, owner, verdict):
    body = pod(TEAM, namespace="strict", ownerReferences=owned_by(*owner))
    assert admission(as_user(user), body) == verdict


def test_an_owner_added_later_excuses_nothing(as_user):
    kubectl = as_user("developer")
    kubectl("create", "-f", "-", input=json.dumps(pod(TEAM | {"tier": "a"}, "adopted", namespace="strict")))
    target = ("pod/adopted", "-n", "strict")
    kubectl(
        "patch", *target, "-p", json.dumps({"metadata": {"ownerReferences": owned_by("batch/v1", "Job")}})
    )
    assert "denied the request" in kubectl("label", *target, "tier-", check=False).stderr


def test_what_a_workload_made_can_be_orphaned(cluster):
    body = workload("ReplicaSet", TEAM, "orphan", namespace="strict")
    body["metadata"]["ownerReferences"] = owned_by("apps/v1", "Deployment")
    cluster[0]("create", "-f", "-", input=json.dumps(body))
    patch = '{"metadata": {"ownerReferences": null}}'
    orphaned = cluster[0]("patch", "replicaset/orphan", "-n", "strict", "--type=merge", "-p", patch)
    assert "missing required label tier" in orphaned.stderr
