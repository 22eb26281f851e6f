"""Charts that are stored as OCI artifacts."""

import re
from typing import NamedTuple

from gitops.helm.chart import Chart
from gitops.helm.repositories import LOGIN_KEYS, TIMEOUT_SECONDS, Access
from gitops.helm.store import Store
from gitops.manifest.once import Once
from gitops.registry.artifacts import CHART_LAYER, find_layer, pin, repository_at
from gitops.registry.client import Client
from gitops.registry.keychain import Keychain, Login
from gitops.registry.reference import Reference
from gitops.registry.wanted import Wanted

_EXACT = re.compile(r"v?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")


class Pulled(NamedTuple):
    chart: Chart
    digest: str  # of the manifest


class Registries:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._clients: Once[Client] = Once()
        self._pulled: Once[Pulled] = Once()

    def pull(self, url: str, version: str, access: Access) -> Chart:
        """`version` may be a range."""
        tag = version.replace("+", "_")  # as Helm pushes it
        wanted = Wanted(tag=tag) if _EXACT.fullmatch(version) else Wanted(semver=version or "*")
        return self.artifact(url, wanted, access, CHART_LAYER).chart

    def pull_listed(self, url: str, version: str, access: Access) -> Chart:
        """By a URL from an index. A digest or a tag in it goes before the version that it is listed under."""
        listed = Reference.parse(url.removeprefix("oci://").replace("+", "_"))
        wanted = Wanted(tag=listed.tag or version.replace("+", "_"), digest=listed.digest)
        return self.artifact(f"oci://{listed.name}", wanted, access, CHART_LAYER).chart

    def artifact(self, url: str, wanted: Wanted, access: Access, media_type: str) -> Pulled:
        repository = repository_at(url)

        def pull() -> Pulled:
            client = self._client(repository, access)
            pinned = pin(client, repository, wanted, media_type)
            layer = find_layer(client, pinned, media_type)
            known = layer.digest.removeprefix("sha256:") if layer.digest.startswith("sha256:") else ""
            return Pulled(self._store.chart(known, lambda: client.blob(pinned, layer)), pinned.digest)

        return self._pulled.get((repository, wanted, access, media_type), pull)

    def _client(self, reference: Reference, access: Access) -> Client:
        def connect() -> Client:
            return Client(
                _keychain(reference.registry, access),
                ca=access.authority,
                identity=access.identity,
                insecure=[reference.registry] if access.insecure else [],
                timeout=TIMEOUT_SECONDS,
            )

        return self._clients.get((reference.registry, access), connect)


def _keychain(registry: str, access: Access) -> Keychain:
    """The Secret's login, or else the user's own."""
    data = dict(access.login)
    if all(key in data for key in LOGIN_KEYS):
        name, password = (data[key].decode(errors="replace") for key in LOGIN_KEYS)
        return Keychain(((registry, Login("the Secret of secretRef", name, password)),))
    if ".dockerconfigjson" in data or ".dockercfg" in data:
        return Keychain().with_pull_secrets([("of secretRef", data)])
    return Keychain.from_docker_config()
