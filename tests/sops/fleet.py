"""A repository whose units live in the test's namespace, and the cluster that it is synced into."""

import base64
import json

import pytest

from tests.support.flux import resource, secret, unit
from tests.support.sops import SECRET_FIELDS


def sealed(key, name, **data):
    return key.encrypt(secret(name, **data), fields=SECRET_FIELDS)


class Fleet:
    def __init__(self, gitops, kubectl, kubeconfig, git_repo, namespace):
        self.repo, self.namespace, self.kubectl = git_repo, namespace, kubectl
        self.server = ("--kubeconfig", kubeconfig, "-n", namespace)
        self._gitops = gitops
        kubectl("create", "namespace", namespace)

    def give(self, name, data):
        """Put a Secret in the cluster, as an administrator does."""
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
        body = resource("v1", "Secret", name, self.namespace, data=encoded)
        self.kubectl("apply", "--server-side", "-f", "-", input=body)

    def unit(self, name, keys=None, **spec):
        if keys:
            spec["decryption"] = {"provider": "sops", "secretRef": {"name": keys}}
        source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
        spec |= {"targetNamespace": self.namespace, "sourceRef": source}
        return {f"clusters/prod/{name}.yaml": unit(name, namespace=self.namespace, **spec)}

    def sync(self, files=None, *flags):
        if files:
            self.repo.commit(files)
        result = self._gitops("sync", "--url", self.repo.url, "--path", "clusters/prod", *self.server, *flags)
        assert "Traceback" not in result.stderr
        return result

    def data(self, kind, name):
        """Decoded. None when there is no such object."""
        found = self.kubectl(
            "get", kind, name, "-n", self.namespace, "--ignore-not-found", "-o", "json"
        ).stdout
        if not found:
            return None
        data = json.loads(found).get("data", {})
        return {k: base64.b64decode(v).decode() for k, v in data.items()} if kind == "secret" else data


@pytest.fixture
def fleet(gitops, kubectl, kubeconfig, git_repo, namespace, spy):
    return Fleet(gitops, kubectl, kubeconfig, git_repo, namespace)
