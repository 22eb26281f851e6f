"""What a kind of source and the fetcher hand each other."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from gitops.manifest.tree import Tree

# Each module has `order(manifest, terms) -> Order`, and is imported when first needed.
KINDS = {"GitRepository": "gitops.render.fetching.git_repository"}


class Artifact(NamedTuple):
    tree: Tree
    revision: str = ""


class Terms(NamedTuple):
    secret: Callable[[str], dict[str, bytes]]  # a Secret in the source's namespace, by name
    confined: bool  # A tenant wrote the source, so it gets nothing of this machine's.


class Order(NamedTuple):
    """Orders with one `key` share a fetch. What `connect` returns is kept, and called once a sync."""

    key: Hashable
    connect: Callable[[], Callable[[], Artifact]]
