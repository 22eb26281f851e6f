"""How a sync renders a repository, and what it keeps of that for the next one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Self

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.tree import Tree
from gitops.render.checkout import Checkout
from gitops.render.inputs import Inputs
from gitops.render.live import LiveInputs
from gitops.render.repository import RenderCache, Repository
from gitops.render.walk import render_all
from gitops.source.git_url import GitUrl
from gitops.source.remote import RemoteBases

if TYPE_CHECKING:
    from gitops.source.git import GitSource

PLACEHOLDER = "sops-placeholder"


class Snapshot(NamedTuple):
    """One revision of a repository. `urls` are the addresses by which its own GitRepository is known."""

    tree: Tree
    path: str
    source: str  # names the repository in the state, so it must hold no credentials
    urls: tuple[str, ...] = ()
    revision: str = ""
    branch: str = ""

    @classmethod
    def of_checkout(cls, checkout: Checkout) -> Self:
        """Every checkout of one remote is the same repository, wherever it lies."""
        source = checkout.tree.root
        with suppress(GitopsError):
            source = GitUrl.parse(checkout.urls[0]).address if checkout.urls else source
        return cls(checkout.tree, checkout.path, source, checkout.urls)

    @classmethod
    def fetched(cls, source: "GitSource", path: str) -> Self:
        tree = source.fetch()
        return cls(tree, path, source.url, (source.url,), tree.revision, source.ref.followed_branch)


class Renders:
    """For a `sandbox`, what only the real cluster has is left out and not asked for."""

    def __init__(
        self,
        *,
        sandbox: bool = False,
        sources: Mapping[ObjectId, Tree] | None = None,
        keys: ObjectId | None = None,
    ) -> None:
        self.sandbox = sandbox
        self.keys = keys
        self._sources = sources or {}
        self._cache = RenderCache()

    def warm_up(self, snapshot: Snapshot) -> None:
        """Render ahead, while a sandbox starts. The sync meets any error again, and reports it."""
        with suppress(GitopsError):
            render_all(self.open(snapshot, None))

    def open(self, snapshot: Snapshot, client: Client | None) -> Repository:
        inputs = Inputs(
            cluster=LiveInputs(lambda: client).variable_source if client and not self.sandbox else None,
            reveal=True,
            stand_in=PLACEHOLDER,
            urls=snapshot.urls,
            branch=snapshot.revision.rpartition("@")[0] or None,
            sources=self._sources,
            remote=RemoteBases(),
        )
        return Repository(snapshot.tree, snapshot.path, inputs, cache=self._cache)
