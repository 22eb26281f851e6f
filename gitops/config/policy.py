"""The labels that objects must carry."""

from functools import cached_property
from typing import Annotated, Literal

from gitops.config.common import about
from gitops.config.matchers import ResourceMatchers
from gitops.manifest.errors import GitopsError
from gitops.manifest.patterns import compiled
from gitops.manifest.selectors import is_label_key
from gitops.manifest.typed import Record


class LabelRule(Record, frozen=True):
    name: Annotated[str, about("The label's key.")]
    pattern: Annotated[str, about("An RE2 expression that the whole value must match. Default: any.")] = ""
    resource_matchers: Annotated[
        ResourceMatchers, about("The objects that need it. Default: Pods and workloads.")
    ] = ()
    scope: Annotated[
        Literal["auto", "pods", "object"],
        about("Whose labels count. `auto`: those of a workload's pods, and any other object's own."),
    ] = "auto"
    exempt_namespaces: Annotated[tuple[str, ...], about("Names or globs, such as `kube-*`.")] = ()
    action: Annotated[Literal["deny", "warn"], about("What a violation leads to.")] = "deny"

    def __post_init__(self) -> None:
        if not is_label_key(self.name):
            raise ValueError(f"{self.name!r} is not a label's key, such as team or example.com/team")
        try:
            compiled(self.pattern)
        except GitopsError as error:
            raise ValueError(f"pattern {error.cause}") from None


class Policy(Record, frozen=True, dict=True):
    required_labels: Annotated[
        tuple[str | LabelRule, ...], about("Rules, or bare keys that must be there with any value.")
    ] = ()

    def __post_init__(self) -> None:
        _ = self.rules

    @cached_property
    def rules(self) -> tuple[LabelRule, ...]:
        return tuple(LabelRule(one) if isinstance(one, str) else one for one in self.required_labels)
