"""Accounts, sources on loopback, and a repository in which the root declares one tenant."""

import pytest

from tests.support.cluster import namespace_object
from tests.support.flux import resource, unit
from tests.support.git_repo import GitRepo
from tests.support.web_server import WebServer

RBAC = "rbac.authorization.k8s.io"


def account(name, namespace, *, resources=("configmaps", "secrets")):
    """A service account that may do anything to `resources` in its namespace."""
    rules = [{"apiGroups": ["", "apps"], "resources": list(resources), "verbs": ["*"]}]
    return (
        resource("v1", "ServiceAccount", name, namespace)
        + resource(f"{RBAC}/v1", "Role", name, namespace, rules=rules)
        + binding("RoleBinding", name, namespace, "Role", name)
    )


def binding(kind, name, namespace, role_kind, role):
    place = (name, namespace) if kind == "RoleBinding" else (f"{namespace}-{name}",)
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
    role_ref = {"apiGroup": RBAC, "kind": role_kind, "name": role}
    return resource(f"{RBAC}/v1", kind, *place, roleRef=role_ref, subjects=subjects)


def tenant_root(namespace, *, resources=("configmaps", "secrets"), **spec):
    """Declares the unit `team`, which applies the folder `team` as the account `team`."""
    declared = unit("team", namespace=namespace, serviceAccountName="team", **spec)
    return namespace_object(namespace) + account("team", namespace, resources=resources) + declared


def source(name, namespace, url, **spec):
    spec = {"url": url, "ref": {"branch": "main"}, **spec}
    return resource("source.toolkit.fluxcd.io/v1", "GitRepository", name, namespace, spec=spec)


def unit_of(source_name, name, namespace, path=".", **spec):
    return unit(
        name, path, namespace=namespace, sourceRef={"kind": "GitRepository", "name": source_name}, **spec
    )


def problems(report):
    return "\n".join(map(str, report.errors))


@pytest.fixture
def hosted(tmp_path_factory):
    """hosted(files) gives a `GitRepo` with `web`, its URL on the server `hosted.server`."""
    root = tmp_path_factory.mktemp("hosted")

    def host(files):
        folder = root / f"owner{len(list(root.iterdir()))}"
        folder.mkdir()
        repository = GitRepo(folder)
        repository.head = repository.commit(files)
        repository.web = f"{host.server.url}/{folder.name}/remote.git"
        return repository

    with WebServer(root) as host.server:
        yield host
