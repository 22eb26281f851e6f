import pytest

from gitops.cluster.errors import ApiError
from gitops.cluster.events import record
from gitops.cluster.protocol.wire import ManagedFields, encode
from gitops.cluster.resources import CONFIG_MAPS, NAMESPACES, SECRETS
from gitops.manifest.errors import GitopsError
from tests.support.bodies import config_map, deployment, resource, widget_definition
from tests.support.waiting import eventually


def test_whole_objects_are_listed_with_their_kind(client, put, space):
    put(config_map("a", space, key="1"))
    assert list(client.list_objects(CONFIG_MAPS, space)) == [client.get(CONFIG_MAPS, space, "a")]
    assert next(client.list_metadata(CONFIG_MAPS, space)).managed_fields == [ManagedFields("gitops", "Apply")]


def test_lists_outlive_their_token_but_not_for_ever(client, put, space, proxy, monkeypatch):
    monkeypatch.setattr("gitops.cluster.client.PAGE_SIZE", 2)
    monkeypatch.setattr("gitops.cluster.client.OBJECT_PAGE_SIZE", 2)
    for name in "abcde":
        put(config_map(name, space))
    expired = (410, {}, b"")
    faults = [None, None, expired, None, None, None] * 2
    proxy.fault = lambda method, path: faults.pop(0)
    assert [item.name for item in client.list_metadata(CONFIG_MAPS, space)] == list("abcde")
    assert [item["metadata"]["name"] for item in client.list_objects(CONFIG_MAPS, space)] == list("abcde")
    proxy.fault = lambda method, path: None if path.endswith("continue=") else expired
    with pytest.raises(ApiError, match="410"):
        list(client.list_metadata(CONFIG_MAPS, space))


def test_a_prediction_has_defaults_and_writes_nothing(client, space, live):
    deployments = client.discovery.find("apps/v1", "Deployment")
    assert client.predict(deployments, space, "a", encode(deployment("a", space)))["spec"]["replicas"] == 1
    assert live("deployment", "a") is None


def test_a_replacement_is_validated_while_the_name_is_taken(client, put, space, live):
    deployments = put(deployment("a", space))
    for name in "ab":
        client.check_create(deployments, space, encode(deployment(name, space)))
    assert live("deployment", "b") is None
    for spec, expected in [({"replicas": -1}, "greater than"), ({"replica": 1}, "unknown field")]:
        with pytest.raises(ApiError, match=expected):
            client.check_create(deployments, space, encode(deployment("a", space, **spec)))


def test_a_job_is_deleted_without_orphaning_its_pods(client, put, space, live):
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}
    jobs = put(resource("batch/v1", "Job", "a", space, spec={"template": {"spec": pod}}))
    client.delete(jobs, next(client.list_metadata(jobs, space)))
    assert live("job", "a") is None  # To orphan them, the server would keep it under a finalizer.


def test_an_object_that_has_changed_is_rechecked_before_its_deletion(client, put, space, live):
    put(config_map("a", space))
    seen, rechecked = next(client.list_metadata(CONFIG_MAPS, space)), []
    put(config_map("a", space, key="1"))
    client.delete_as_seen(CONFIG_MAPS, seen, rechecked.append)
    assert [body["data"] for body in rechecked] == [{"key": "1"}]
    assert live("configmap", "a") is None


def test_a_kind_is_found_in_any_version(client, kubectl, namespace, proxy):
    group = f"{namespace}.example"
    newer, older = widget_definition(group), widget_definition(group, plural="gadgets")
    older["spec"]["names"]["kind"], older["spec"]["versions"][0]["name"] = "Gadget", "v1alpha1"
    discovery = client.discovery
    assert discovery.find_any(group, "Gadget") is None
    for definition in (newer, older):
        kubectl("create", "-f-", input=encode(definition).decode())
    found = eventually(lambda: discovery.forget_absences() or discovery.find_any(group, "Gadget"))
    assert found.api_version == f"{group}/v1alpha1"
    assert discovery.find_any("", "Secret") == SECRETS
    assert discovery.find_any("apps", "Nothing") is None
    for broken, name in [("/apis/batch", "batch"), ("/apis/policy/v1", "policy")]:
        proxy.fault = lambda method, path, broken=broken: (503, {}, b"") if path == broken else None
        with pytest.raises(GitopsError, match="unavailable"):
            discovery.find_any(name, "Job")


def test_an_account_has_its_own_rights_and_groups(client, kubectl, space):
    kubectl("-n", space, "create", "role", "r", "--verb=get", "--resource=configmaps,namespaces")
    kubectl("-n", space, "create", "rolebinding", "r", "--role=r", f"--group=system:serviceaccounts:{space}")
    user = f"system:serviceaccount:{space}:tenant"
    with client.acting_as(user) as tenant:
        assert tenant.whoami() == tenant.within(5).whoami() == user
        eventually(lambda: tenant.can("get", CONFIG_MAPS, space, "a"))
        assert tenant.can("get", NAMESPACES, "", space)
        assert not tenant.can("get", CONFIG_MAPS, "default", "a")
        assert tenant.get(CONFIG_MAPS, space, "a") is None
        for forbidden in (
            lambda: list(tenant.list_objects(SECRETS, space)),
            lambda: tenant.create(CONFIG_MAPS, config_map("a", space)),
        ):
            with pytest.raises(ApiError, match=r"403|forbidden"):
                forbidden()
    assert client.whoami() not in ("", user)


@pytest.mark.parametrize("user", ["", " ", "a\nb", "漢"])
def test_a_blank_or_broken_user_does_not_mean_ourselves(client, user):
    with pytest.raises(GitopsError, match="cannot act as"):
        client.acting_as(user)


def test_whoami_is_empty_when_the_server_does_not_say(client, proxy):
    proxy.fault = lambda method, path: (404, {}, b"")
    assert client.whoami() == ""


def test_the_guard_stops_real_writes_even_between_attempts(client, put, space, proxy):
    body = config_map("a", space)
    put(body)
    other = client.acting_as("someone")
    lost = []

    def guard():
        if lost:
            raise GitopsError("stopped")

    client.guard = guard
    proxy.fault = lambda method, path: None if lost else lost.append(True) or (500, {}, b"")
    proxy.requests.clear()
    with pytest.raises(GitopsError, match="stopped"):
        put(body)
    assert len(proxy.requests) == 1
    seen = next(client.list_metadata(CONFIG_MAPS, space))
    for write in (
        lambda: other.create(CONFIG_MAPS, body),
        lambda: client.replace(CONFIG_MAPS, body),
        lambda: client.merge(CONFIG_MAPS, body),
        lambda: client.delete(CONFIG_MAPS, seen),
    ):
        with pytest.raises(GitopsError, match="stopped"):
            write()
    assert client.predict(CONFIG_MAPS, space, "a", encode(body))
    assert client.can("get", CONFIG_MAPS, space, "a")


def test_events_are_shown_by_kubectl(client, put, space, kubectl):
    put(config_map("a", space))
    about = client.get(CONFIG_MAPS, space, "a")
    record(client, about, reason="Failed", message="\ud800" + "漢" * 2000, warning=True)
    assert "Warning  Failed" in kubectl("-n", space, "describe", "configmap", "a").stdout
    message = kubectl("-n", space, "get", "events", "-o=jsonpath={.items[0].message}").stdout
    assert message.endswith("漢...")
    assert len(message.encode()) <= 1024

    role = resource("rbac.authorization.k8s.io/v1", "ClusterRole", f"system:{space}")
    record(client, client.get(put(role), "", f"system:{space}"), reason="Made", message="m", warning=False)
    assert "Made" in kubectl("get", "events", f"--field-selector=involvedObject.name=system:{space}").stdout


def test_a_refused_event_is_no_error(client, proxy, namespace):
    about = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "a"}
    record(client, about, reason="Failed", message="m", warning=True)
    assert len(proxy.paths("POST")) == 1


def test_whoami_fails_when_the_server_does(client, proxy):
    proxy.fault = lambda method, path: (500, {}, b"")
    with pytest.raises(GitopsError, match="500"):
        client.within(0.1).whoami()
