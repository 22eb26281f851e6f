import json
import ssl

import pytest
import trustme

from gitops.admission.endpoints import MAX_REVIEW_BYTES
from tests.support.flux import config_map, resource
from tests.support.waiting import eventually
from tests.support.webhook import Webhook, review_of, webhook  # noqa: F401
from tests.support.workloads import pod, workload

# ruff: noqa: F811


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Webhook(tmp_path_factory.mktemp("webhook"), "--labels", "team,owner") as running:
        yield running


def test_a_denial_is_a_200_that_names_every_label(served):
    status, content = served.ask("POST", "/validate", review_of(pod()))
    assert status == 200
    assert json.loads(content) == {
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "response": {
            "uid": "u-1",
            "allowed": False,
            "status": {
                "code": 403,
                "reason": "Forbidden",
                "message": "missing required labels team, owner in metadata.labels",
            },
        },
    }
    assert served.review(pod({"team": "", "owner": "b"})) == {"uid": "u-1", "allowed": True}


def test_what_changes_no_label_is_admitted(served):
    assert served.review(None, operation="DELETE", oldObject=pod())["allowed"]
    assert served.review({"kind": "PodExecOptions"}, operation="CONNECT", subResource="exec")["allowed"]
    assert served.review(pod(), operation="UPDATE", oldObject=pod(), subResource="status")["allowed"]


def test_an_old_workload_may_change_all_but_its_pods(served):
    old, scaled = workload("Deployment"), workload("Deployment")
    scaled["spec"]["replicas"] = 3
    answer = served.review(scaled, operation="UPDATE", oldObject=old)
    assert (answer["allowed"], len(answer["warnings"])) == (True, 2)
    assert not served.review(workload("Deployment", {"v": "2"}), operation="UPDATE", oldObject=old)["allowed"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"{",
        b"[]",
        b"\xff",
        b'{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}',
        review_of(pod()).replace("k8s.io/v1", "k8s.io/v9"),
        review_of(pod(), uid=""),
        review_of(None),
        review_of("text"),
        review_of({"a": "deep"}).replace('"deep"', "[" * 100_000 + "]" * 100_000),
    ],
    ids=range(10),
)
def test_a_malformed_request_gets_a_400_and_does_no_harm(served, content):
    assert served.ask("POST", "/validate", content)[0] == 400
    assert not served.review(pod())["allowed"]


@pytest.mark.parametrize("metadata", [None, 1, [], {"labels": 1}, {"labels": ["team"], "namespace": {}}])
def test_an_object_of_the_wrong_shape_has_no_labels(served, metadata):
    assert not served.review(pod() | {"metadata": metadata})["allowed"]


def test_an_oversized_request_gets_a_413(served):
    assert served.ask("POST", "/validate", b" " * (MAX_REVIEW_BYTES + 1))[0] == 413
    assert served.ask("POST", "/validate", iter([b" " * MAX_REVIEW_BYTES, b" "]))[0] == 413
    assert not served.review(pod(annotations={"large": "x" * (3 << 20)}))["allowed"]


def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(webhook):
    running = webhook("--labels", "team")
    kept = running.connection()
    kept.connect()
    trustme.CA().issue_cert("127.0.0.1").private_key_pem.write_to_path(running.folder / "tls.key")
    running.logs("cannot renew the certificate")
    assert running.ask("GET", "/readyz")[0] == 200

    renewed = running.renew(trustme.KeyType.RSA)
    running.logs("certificate renewed")
    assert running.review(pod({"team": "a"}), authority=renewed)["allowed"]
    with pytest.raises(ssl.SSLCertVerificationError):
        running.ask("GET", "/readyz")
    kept.request("GET", "/healthz")
    assert kept.getresponse().status == 200
    running.stops_cleanly()
    kept.close()


def test_it_follows_the_configmap_and_outlasts_bad_settings(webhook, kubeconfig, kubectl, namespace):
    def publish(text):
        objects = resource("v1", "Namespace", namespace) + config_map("s", namespace, **{"config.yaml": text})
        kubectl("apply", "-f", "-", input=objects)

    running = webhook("--configmap", f"{namespace}/s", "--kubeconfig", kubeconfig)
    running.logs("cannot load the settings", "does not exist")
    assert running.ask("GET", "/healthz")[0] == 200
    assert running.ask("GET", "/readyz")[0] == running.ask("POST", "/validate", review_of(pod()))[0] == 503

    publish("policy: {requiredLabels: [team]}")
    running.logs("settings loaded")
    publish("policy: {requiredLabel: []}")
    running.logs("cannot load the settings", "unknown field")
    publish("")
    running.logs("cannot load the settings", "is empty")
    assert not running.review(pod())["allowed"]
    publish("policy: {requiredLabels: [{name: team, action: warn}]}")
    eventually(lambda: running.review(pod())["allowed"])
    assert running.review(pod())["warnings"] == ["missing required label team in metadata.labels"]
    running.stops_cleanly()


def test_bad_files_stop_it_at_the_start(gitops, write_files):
    file = write_files({"tls.pem": "no certificate"}) / "tls.pem"
    result = gitops(
        "webhook", "--tls-cert", file, "--tls-key", file, "--labels", "a", "--address", "127.0.0.1"
    )
    assert result.returncode == 2
    assert "not a PEM certificate" in json.loads(result.stderr)["error"]
