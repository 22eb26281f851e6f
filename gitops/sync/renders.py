"""How a sync renders a repository, and what it keeps of that for the next one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gitops.cluster.client import Client
from gitops.cluster.resources import CONFIG_MAPS, SECRETS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId
from gitops.manifest.tree import Tree
from gitops.render.inputs import Inputs
from gitops.render.repository import RenderCache, Repository
from gitops.render.walk import render_all
from gitops.source.remote import RemoteBases

PLACEHOLDER = "sops-placeholder"


class Snapshot(NamedTuple):
    """One revision of a repository. `urls` are the addresses by which its own GitRepository is known."""

    tree: Tree
    path: str
    urls: tuple[str, ...]
    revision: str


class Renders:
    """For a `sandbox`, what only the real cluster has is left out and not asked for."""

    def __init__(self, *, sandbox: bool = False, sources: Mapping[ObjectId, Tree] | None = None) -> None:
        self.sandbox = sandbox
        self._sources = sources or {}
        self._cache = RenderCache()

    def warm_up(self, snapshot: Snapshot) -> None:
        """Render ahead, while a sandbox starts. The sync meets any error again, and reports it."""
        with suppress(GitopsError):
            render_all(self.open(snapshot, None))

    def open(self, snapshot: Snapshot, client: Client | None) -> Repository:
        def read_live(wanted: ObjectId) -> Body | None:
            resource = SECRETS if wanted.kind == SECRETS.kind else CONFIG_MAPS
            return client.get(resource, wanted.namespace, wanted.name) if client else None

        inputs = Inputs(
            cluster=None if self.sandbox else read_live,
            reveal=True,
            stand_in=PLACEHOLDER,
            urls=snapshot.urls,
            branch=snapshot.revision.rpartition("@")[0] or None,
            sources=self._sources,
            remote=RemoteBases(),
        )
        return Repository(snapshot.tree, snapshot.path, inputs, cache=self._cache)
