"""What a kind of source and the fetcher hand each other."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from gitops.manifest.tree import Tree

# Each module has `order(manifest, terms) -> Order`, and is imported when first needed.
KINDS = {
    "GitRepository": "gitops.render.fetching.git_repository",
    "OCIRepository": "gitops.render.fetching.oci_repository",
}
MAX_TENANT_TIMEOUT_SECONDS = 120.0


class Artifact(NamedTuple):
    tree: Tree
    revision: str = ""


class Terms(NamedTuple):
    secret: Callable[[str], dict[str, bytes]]  # a Secret in the source's namespace, by name
    confined: bool  # A tenant wrote the source, so it gets nothing of this machine's.
    pull_secrets: Callable[[str], list[str]] = lambda _: []  # the names that a ServiceAccount there lists


class Order(NamedTuple):
    """Orders with one `key` share a fetch. What `connect` returns is kept, and called once a sync."""

    key: Hashable
    connect: Callable[[], Callable[[], Artifact]]
