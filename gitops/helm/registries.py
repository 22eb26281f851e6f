"""Charts that are stored as OCI artifacts."""

import json
from typing import NamedTuple

from gitops.helm import index
from gitops.helm.chart import Chart
from gitops.helm.repositories import TIMEOUT_SECONDS, Access
from gitops.helm.store import Store
from gitops.manifest import semver
from gitops.manifest.errors import GitopsError
from gitops.registry.client import Client
from gitops.registry.keychain import Keychain
from gitops.registry.once import Once
from gitops.registry.reference import Reference

CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")


class Pulled(NamedTuple):
    chart: Chart
    digest: str  # of the manifest


class Registries:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._clients: Once[Client] = Once()
        self._tags: Once[list[str]] = Once()
        self._pulled: Once[Pulled] = Once()

    def pull(self, url: str, version: str, access: Access) -> Chart:
        """A tag cannot hold a plus sign, so Helm writes an underscore for it."""
        if not semver.is_version(version):
            versions = (tag.replace("_", "+") for tag in self.tags(url, access))
            version = index.choose(versions, version, url.rpartition("/")[2])
        return self.pull_listed(f"{url}:{version.replace('+', '_')}", access)

    def pull_listed(self, url: str, access: Access) -> Chart:
        return self.artifact(url, access).chart

    def tags(self, url: str, access: Access) -> list[str]:
        reference = _reference(url)
        return self._tags.get((reference, access), lambda: self._client(reference, access).tags(reference))

    def artifact(self, url: str, access: Access, media_type: str = "") -> Pulled:
        """`url` ends in a tag or a digest."""
        reference = _reference(url)

        def pull() -> Pulled:
            client = self._client(reference, access)
            digest, manifest = client.manifest(reference)
            layers = manifest.layers or ()
            wanted = (layer for layer in layers if layer.media_type in ([media_type] if media_type else CHART_LAYERS))
            if (layer := next(wanted, None if media_type or not layers else layers[0])) is None:
                raise GitopsError(f"{reference} has no layer of the type {media_type or CHART_LAYERS[0]}")
            known = layer.digest.removeprefix("sha256:") if layer.digest.startswith("sha256:") else ""
            return Pulled(self._store.chart(known, lambda: client.blob(reference, layer)), digest)

        return self._pulled.get((reference, access, media_type), pull)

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


def _reference(url: str) -> Reference:
    if not url.startswith("oci://"):
        raise GitopsError("the URL must start with oci://")
    return Reference.parse(url.removeprefix("oci://"))


def _keychain(registry: str, access: Access) -> Keychain:
    """The Secret's login, and then the user's own."""
    data = dict(access.data)
    if "username" in data and "password" in data:
        login = {key: data[key].decode(errors="replace") for key in ("username", "password")}
        data.setdefault(".dockerconfigjson", json.dumps({"auths": {registry: login}}).encode())
    has_login = ".dockerconfigjson" in data or ".dockercfg" in data
    return Keychain.from_docker_config().with_pull_secrets([("of secretRef", data)] if has_login else [])
