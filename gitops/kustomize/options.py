"""What a caller can say about a build."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from gitops.manifest.errors import Location
from gitops.manifest.objects import Body, Manifest
from gitops.manifest.tree import Tree

# Hears of each load, generator, transformer entry and patch: what it was, where it is written, and the
# objects that it may have changed. These are live, so an observer copies what it wants to compare.
Observer = Callable[[str, Location, Sequence[Manifest]], None]

# Decrypts a file if it is encrypted, given its content and the name that tells its format.
Unseal = Callable[[bytes, str], bytes]

# Is offered each document of a resource file that has no name. True takes it out of the build.
SetAside = Callable[[Any, Location], bool]


class Copy(NamedTuple):
    """A replacement or a var moves `value` from one field to another. Paths are split into steps."""

    value: Any
    source: Manifest
    source_path: Sequence[str]
    target: Manifest
    target_path: Sequence[str]


# Hears of each copy, and refuses one by raising a `GitopsError`. Of a var's target, it gets the first step.
VetCopy = Callable[[Copy], None]


class Remote(Protocol):
    """Fetches what a kustomization names by URL. Failures are `GitopsError`s."""

    def checkout(self, url: str, ref: str | None, *, submodules: bool, timeout: float) -> Tree:
        """The files of a Git repository at `ref`; None means its default branch."""

    def download(self, url: str) -> bytes:
        """One file, over HTTP."""


class Charts(Protocol):
    """Gets and renders Helm charts. `settings` are an entry of `helmCharts`. A chart has `files`, by name."""

    def read(self, tree: Tree, path: str) -> Any: ...

    def pull(self, settings: Body) -> Any: ...

    def template(self, chart: Any, settings: Body, values: list[Body]) -> str: ...


class Options(NamedTuple):
    """`restrict_loads` keeps each kustomization to the files in and below its folder. With no `remote`,
    URLs are refused. `order` holds when the kustomization has no `sortOptions`. `unseal` is given each patch
    file, and each file that a Secret generator reads.
    """

    restrict_loads: bool = True
    remote: Remote | None = None
    observer: Observer | None = None
    order: Literal["legacy", "fifo"] = "legacy"
    unseal: Unseal | None = None
    set_aside: SetAside | None = None
    charts: Charts | None = None  # Without it, `helmCharts` is an error.
    vet_copy: VetCopy | None = None
    labels_as_text: bool = False  # An object's label `1.10` or `true` stays as it was written.
