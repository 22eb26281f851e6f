"""What rendering needs from outside the repository."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from gitops import kustomize
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId
from gitops.manifest.redaction import MASK
from gitops.manifest.tree import Tree
from gitops.render.steps.pinning import Pinning

if TYPE_CHECKING:
    from gitops.render.fetching.fetcher import Fetcher
    from gitops.render.supply.keys import Keys
    from gitops.render.units.unit import Account
    from gitops.sops.program import Sops


class MissingInputError(GitopsError):
    """A unit needs an object that does not exist. Another unit, or an operator, may yet create it."""


class Authority(Protocol):
    """What the API server lets a service account do."""

    def allows(self, account: "Account", verb: str, target: ObjectId) -> bool: ...

    def allows_everything(self, account: "Account") -> bool: ...


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The defaults suit an offline preview."""

    # Reads a live ConfigMap, Secret or source; None when there is none. Without a cluster, what only a
    # cluster could set stays visible. With one, a missing source raises `MissingInputError`.
    cluster: Callable[[ObjectId], Body | None] | None = None
    # Set when the units are going to be applied. A preview judges accounts by the repository alone.
    authority: Authority | None = None
    # Kustomizations that go to another cluster are plain objects, as they are with `authority`.
    as_a_sync: bool = False
    # Stand in for variable sources that the repository does not hold.
    variables: Mapping[str, str] = field(default_factory=dict)
    strict: bool = True
    # Decrypts. Without it, encrypted values are masked.
    sops: "Sops | None" = None
    # Gives each unit keys of its own, in place of `sops`.
    keys: "Keys | None" = None
    # Whether variables from Secrets have their real values. Otherwise they are masked.
    reveal: bool = False
    # What replaces a value that is masked or cannot be decrypted.
    stand_in: str = MASK
    # Whether masks carry a tag that tells one ciphertext from another.
    tag_masks: bool = False

    # The addresses and the branch of the repository itself, by which its GitRepository is recognised.
    urls: tuple[str, ...] = ()
    branch: str | None = None
    # Other sources, such as a second checkout.
    sources: Mapping[ObjectId, Tree] = field(default_factory=dict)
    # Fetches the remaining sources. Without it, their units raise `ForeignSourceError`.
    fetcher: "Fetcher | None" = None
    # Patterns as in `.sourceignore`, relative to each unit's path.
    ignore: tuple[str, ...] = ()

    images: Pinning = field(default_factory=Pinning)

    remote: kustomize.Remote | None = None
    observer: kustomize.Observer | None = None
