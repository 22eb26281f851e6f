"""One run of a generator or a transformer."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gitops.kustomize.growth import Growth
from gitops.kustomize.loading.folder import Folder
from gitops.kustomize.options import VetCopy
from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.settings.place import Place
from gitops.kustomize.tables.field_specs import FieldTable
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body
from gitops.manifest.schema import Schema


class Step(NamedTuple):
    """A kustomization's fields and the built-in plugins that it lists both come down to steps.

    `kind` and `settings` are those of the plugin. `plugin` is its configuration, where there is one.
    """

    kind: str
    settings: Body
    place: Place
    fields: FieldTable = FieldTable()
    plugin: Resource | None = None

    def __str__(self) -> str:
        return str(self.plugin or self.place) or self.kind


class Context(NamedTuple):
    """What a step may use.

    `parsed` lasts for the whole build, and `memo` while steps of one kind follow one another.
    `deferred` takes the errors that a later step may yet mend.
    """

    folder: Folder
    schema: Schema
    parsed: dict[Any, Any]
    memo: dict[Any, Any]
    growth: Growth
    vet_copy: VetCopy | None
    deferred: list[GitopsError]


# A step does its work as it is iterated. After each of its entries it yields where that entry is
# written, and the objects that it may have changed.
Progress = Iterator[tuple[Place, Iterable[Resource]]]
