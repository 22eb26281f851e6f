"""The cluster that a unit goes to, and the client that acts for it there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from gitops.cluster.client import Client, connect_with
from gitops.cluster.errors import UnreachableError
from gitops.cluster.lease import LeaseLostError
from gitops.cluster.login.foreign_kubeconfig import vetted
from gitops.cluster.resources import SECRETS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId, mapping_at
from gitops.render.supply.inputs import MissingInputError
from gitops.sops.ciphertext import decoded
from gitops.sync.live_objects import LiveObjects
from gitops.sync.state.inventory import OWN_CLUSTER, Access, Inventory, SecretKey

_USUAL_KEYS = ("value", "value.yaml")


class CancelledError(GitopsError):
    def __init__(self) -> None:
        super().__init__("the sync was cancelled")


# These end the whole sync. Every other error fails one object or one unit.
FATAL = (CancelledError, LeaseLostError, UnreachableError)


class Target(NamedTuple):
    cluster: str
    client: Client
    live: LiveObjects
    by_kubeconfig: bool = False  # which can lead to our own cluster too

    @contextmanager
    def contained(self) -> Iterator[None]:
        """A kubeconfig that does not get through fails its units, and not the sync."""
        try:
            yield
        except UnreachableError as error:
            if not self.by_kubeconfig:
                raise UnreachableError(error.cause) from None
            raise GitopsError(error.cause) from None


class Targets:
    """Keeps connections to other clusters from one sync to the next. Use it from one thread."""

    def __init__(self, client: Client, *, selector: str) -> None:
        self._client = client
        self._selector = selector
        self._inventory = Inventory()
        self._remotes: dict[SecretKey, tuple[str, Client]] = {}
        self._found: dict[Access, Target] = {}

    def begin(self, inventory: Inventory) -> None:
        """Forget what was seen during the last sync."""
        for unused in self._remotes.keys() - {access.kubeconfig for access in self._found}:
            self._remotes.pop(unused)[1].close()
        self._inventory, self._found = inventory, {}
        self.forget_absences()

    def forget_absences(self) -> None:
        for client in (self._client, *(client for _, client in self._remotes.values())):
            client.discovery.forget_absences()

    def of(self, access: Access) -> Target:
        if access not in self._found:
            if access.account:
                plain = self.of(access._replace(account=None))
                if access.kubeconfig and self._has_proxy(access.kubeconfig):
                    # A proxy could answer for any server, and so claim objects that were never written.
                    raise GitopsError(
                        "a unit with a service account cannot use a kubeconfig with a proxy-url"
                    )
                self._found[access] = plain._replace(client=plain.client.acting_as(str(access.account)))
            else:
                client = self._remote(access.kubeconfig) if access.kubeconfig else self._client
                cluster = OWN_CLUSTER if client.server == self._client.server else client.server
                known = (address.id for address in self._inventory.objects if address.cluster == cluster)
                live = LiveObjects(client, known, self._selector)
                self._found[access] = Target(cluster, client, live, access.kubeconfig is not None)
        return self._found[access]

    def _has_proxy(self, source: SecretKey) -> bool:
        config = vetted(self._remotes[source][0].encode(), source.name)
        return "proxy-url" in config["clusters"][0]["cluster"]

    def _remote(self, source: SecretKey) -> Client:
        name = str(ObjectId("", SECRETS.kind, source.namespace, source.name))
        secret = self._client.get(SECRETS, source.namespace, source.name)
        if secret is None:
            raise MissingInputError(f"the kubeconfig {name} does not exist")
        data, keys = mapping_at(secret, "data"), (source.key,) if source.key else _USUAL_KEYS
        text = next((decoded(data[key]) for key in keys if key in data), None)
        if text is None:
            raise GitopsError(f"the kubeconfig {name} has no key {' or '.join(keys)}")
        if source in self._remotes and self._remotes[source][0] != text:
            self._remotes.pop(source)[1].close()
        if source not in self._remotes:
            self._remotes[source] = text, connect_with(text.encode(), name=name)
        client = self._remotes[source][1]
        client.guard = self._client.guard
        return client
