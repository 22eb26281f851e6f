"""The settings of the pods that `gitops install` sets up."""

import re
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta

from gitops import __version__
from gitops.config.common import about, shaped
from gitops.manifest.typed import Record

_SCALES = {"": Decimal(1), "m": Decimal("0.001")}
_SCALES |= {unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)}
_SCALES |= {f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)}
_QUANTITY = rf"^(?:([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:([eE][-+]?[0-9]{{1,2}})|({'|'.join(_SCALES)})))?$"
_REPOSITORY = r"^(?:(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?/)?[a-z0-9][a-z0-9._/-]*$"
_TAG = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}(?:@sha256:[0-9a-f]{64})?$"

# Less is a slip of the unit: 128m is an eighth of a byte.
_LEAST_MEMORY = 1 << 20


Quantity = Annotated[str | float, Meta(title="quantity"), shaped(_QUANTITY, minimum=0)]


def quantity_text(quantity: str | float) -> str:
    return quantity if isinstance(quantity, str) else repr(quantity).removesuffix(".0")


class Resources(Record, frozen=True):
    cpu: Annotated[Quantity, about('Cores, such as `500m` or `2`. `""` sets none.')] = ""
    mem: Annotated[Quantity, about('Memory, such as `512Mi`. `""` sets none.')] = ""

    def __post_init__(self) -> None:
        self.amount("cpu")
        if 0 < self.amount("mem") < _LEAST_MEMORY:
            raise ValueError("mem is less than 1Mi; write it with a unit, such as 512Mi")

    def amount(self, name: str) -> Decimal:
        """In cores or in bytes. 0 when none is set."""
        parts = re.fullmatch(_QUANTITY, quantity_text(getattr(self, name)))
        if not parts:
            raise ValueError(f"{name} is not a quantity, such as {'500m' if name == 'cpu' else '512Mi'} or 2")
        number, exponent, unit = parts.groups("")
        return Decimal(number + exponent or 0) * _SCALES[unit]


class Request(Resources, frozen=True):
    cpu: Annotated[Quantity, about('Cores to reserve. `""` sets none.')] = "100m"
    mem: Annotated[Quantity, about('Memory to reserve. `""` sets none.')] = "128Mi"


class Limit(Resources, frozen=True):
    mem: Annotated[Quantity, about('Memory, such as `512Mi`. `""` sets none.')] = "1Gi"


class Image(Record, frozen=True):
    repo: Annotated[str, about("The image's name, with its registry."), shaped(_REPOSITORY)] = "gitops"
    tag: Annotated[str, about("Its tag, which `@sha256:...` may follow."), shaped(_TAG)] = __version__

    def __post_init__(self) -> None:
        if not re.fullmatch(_REPOSITORY, self.repo):
            raise ValueError("repo is not an image's name without a tag, such as registry.example/gitops")
        if not re.fullmatch(_TAG, self.tag):
            raise ValueError("tag is not an image's tag, such as 1.2.3 or 1.2.3@sha256:...")

    def __str__(self) -> str:
        return f"{self.repo}:{self.tag}"


class Component(Record, frozen=True):
    image: Annotated[Image, about("The container image.")] = Image()
    request: Annotated[Request, about("What each pod is sure to get.")] = Request()
    limit: Annotated[Limit, about("What each pod may use at most.")] = Limit()
    replicas: Annotated[int, about("How many pods run."), Meta(ge=0, le=100)] = 1

    def __post_init__(self) -> None:
        for name in ("cpu", "mem"):
            if 0 < self.limit.amount(name) < self.request.amount(name):
                limit = quantity_text(getattr(self.limit, name))
                raise ValueError(f"request.{name} is more than limit.{name}, which is {limit}")


class Webhook(Component, frozen=True):
    replicas: Annotated[int, about("How many pods run."), Meta(ge=0, le=100)] = 2
    enable: Annotated[bool, about("Whether it is installed. It needs cert-manager.")] = False
    failure_policy: Annotated[
        Literal["Fail", "Ignore"], about("Whether a write is refused or admitted while no pod answers.")
    ] = "Fail"
    exclude_namespaces: Annotated[
        tuple[str, ...], about("Never sent to it, besides `kube-system` and its own: what it needs to start.")
    ] = ("cert-manager",)


class Components(Record, frozen=True):
    reconciler: Annotated[Component, about("The pods of `gitops run`. One leads, and the rest stand by.")] = (
        Component()
    )
    webhook: Annotated[
        Webhook, about("The admission webhook. With no image of its own, it has the reconciler's.")
    ] = Webhook()
