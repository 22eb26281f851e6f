"""Which units an instance takes, by the labels of their Kustomizations."""

from collections.abc import Mapping
from typing import Annotated, Literal

from gitops.config.common import about
from gitops.manifest.errors import GitopsError
from gitops.manifest.selectors import Selector, is_label_key, parse_selector
from gitops.manifest.typed import Record


def _check_words(key: str, *values: str) -> None:
    """They are joined into a selector's text, where a comma or a sign in one would mean something else."""
    if not is_label_key(key):
        raise ValueError(f"{key!r} is not a label's key, such as team or example.com/team")
    if not all(value == "" or ("/" not in value and is_label_key(value)) for value in values):
        raise ValueError(f"a value for {key} is not a valid label value")


class Expression(Record, frozen=True):
    key: Annotated[str, about("A label's name.")]
    operator: Annotated[Literal["In", "NotIn", "Exists", "DoesNotExist"], about("As in Kubernetes.")]
    values: Annotated[tuple[str, ...], about("For `In` and `NotIn`.")] = ()

    def __post_init__(self) -> None:
        _check_words(self.key, *self.values)
        if bool(self.values) != (self.operator in ("In", "NotIn")):
            raise ValueError(f"the operator {self.operator} {'takes no' if self.values else 'needs'} values")

    def __str__(self) -> str:
        if self.operator in ("In", "NotIn"):
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key if self.operator == "Exists" else f"!{self.key}"


class LabelSelector(Record, frozen=True):
    match_labels: Annotated[dict[str, str] | None, about("Labels that must all have these values.")] = None
    match_expressions: Annotated[tuple[Expression, ...], about("Conditions that must all hold.")] = ()

    def __post_init__(self) -> None:
        for key, value in (self.match_labels or {}).items():
            _check_words(key, value)

    def __str__(self) -> str:
        pairs = (f"{name}={value}" for name, value in (self.match_labels or {}).items())
        return ",".join([*pairs, *map(str, self.match_expressions)])


def selector_of(written: str | LabelSelector) -> Selector:
    try:
        return parse_selector(str(written))
    except GitopsError as error:
        raise ValueError(error.cause) from None


class Filter(Record, frozen=True):
    type: Annotated[
        Literal["include", "exclude"], about("Whether the units that match are taken or left.")
    ] = "exclude"
    selectors: Annotated[
        tuple[str | LabelSelector, ...],
        about("A unit matches if any does. Text such as `team=a`, or an object."),
    ] = ()

    def __post_init__(self) -> None:
        self.takes({})

    def takes(self, labels: Mapping[str, str]) -> bool:
        selectors = list(map(selector_of, self.selectors))
        return any(selector.matches(labels) for selector in selectors) == (self.type == "include")
