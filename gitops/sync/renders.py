"""How a sync renders a repository, and what it keeps of that for the next one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, Self

from gitops.cluster.client import Client
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.manifest.tree import Tree
from gitops.render.cache import RenderCache
from gitops.render.discovery.checkout import Checkout
from gitops.render.fetching.fetcher import Fetcher
from gitops.render.repository import Repository
from gitops.render.steps.pinning import ImageSettings, Pinning
from gitops.render.supply.inputs import Inputs
from gitops.render.supply.keys import Keys
from gitops.render.supply.live import LiveInputs
from gitops.render.walk import render_all
from gitops.sops.keyring import Keyring
from gitops.sops.program import Sops
from gitops.source.git.url import GitUrl
from gitops.source.remote import RemoteBases

if TYPE_CHECKING:
    from gitops.images.digests import LastDigests
    from gitops.source.git.repository import GitSource

PLACEHOLDER = "sops-placeholder"


class Snapshot(NamedTuple):
    """One revision of a repository. `urls` are the addresses by which its own GitRepository is known."""

    tree: Tree
    path: str
    source: str  # names the repository in the state, so it must hold no credentials
    urls: tuple[str, ...] = ()
    revision: str = ""
    branch: str = ""
    checked_out: str = ""  # a folder's branch
    followed: "GitSource | None" = None

    @classmethod
    def of_checkout(cls, checkout: Checkout) -> Self:
        """Every checkout of one remote is the same repository, wherever it lies."""
        source = checkout.tree.root
        with suppress(GitopsError):
            source = GitUrl.parse(checkout.urls[0]).address if checkout.urls else source
        return cls(checkout.tree, checkout.path, source, checkout.urls, checked_out=checkout.branch)

    @classmethod
    def fetched(cls, source: "GitSource", path: str) -> Self:
        tree = source.fetch()
        return cls(
            tree, path, source.url, (source.url,), tree.revision, source.ref.followed_branch, followed=source
        )


class Renders:
    """For a `sandbox`, what only the real cluster has is left out and not asked for, and further sources
    are left out too unless `fetch_sources` is set.

    `keys` is the Secret for units that name none. Without it, `decrypt` gives them the user's own keys.
    """

    def __init__(
        self,
        *,
        sandbox: bool = False,
        sources: Mapping[ObjectId, Tree] | None = None,
        keys: ObjectId | None = None,
        decrypt: bool = False,
        fetch_sources: bool = False,
        strict: bool = True,
        images: ImageSettings | None = None,
        last_digests: "LastDigests | None" = None,
    ) -> None:
        self.sandbox = sandbox
        self.keys = keys
        self._sources = sources or {}
        self._strict = strict
        self._personal = Sops() if decrypt else None
        self._keyring = Keyring()
        self._fetcher = Fetcher() if fetch_sources or not sandbox else None
        self._cache = RenderCache()
        self._images = Pinning(images, last_digests)

    def close(self) -> None:
        self._keyring.close()
        self._images.close()

    def warm_up(self, snapshot: Snapshot) -> None:
        """Render ahead, while a sandbox starts. The sync meets any error again, and reports it."""
        with suppress(GitopsError):
            render_all(self.open(snapshot, None), pin=False)

    def open(self, snapshot: Snapshot, client: Client | None) -> Repository:
        live = LiveInputs(lambda: client) if client and not self.sandbox else None
        if self._fetcher:
            self._fetcher.begin(snapshot.followed, snapshot.revision)
        self._images.begin()
        # Where nothing is fetched, a folder stands in for any branch, as it does in a preview.
        checked_out = snapshot.checked_out if self._fetcher else ""
        inputs = Inputs(
            cluster=live.variable_source if live else None,
            authority=live,
            sops=self._personal,
            keys=Keys(self._keyring, self.keys, self._personal) if live else None,
            strict=self._strict,
            reveal=True,
            stand_in=PLACEHOLDER,
            urls=snapshot.urls,
            branch=checked_out or snapshot.revision.rpartition("@")[0] or None,
            sources=self._sources,
            fetcher=self._fetcher,
            images=self._images,
            remote=RemoteBases(),
        )
        return Repository(snapshot.tree, snapshot.path, inputs, cache=self._cache)
