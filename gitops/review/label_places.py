"""The file and the line at which a label is to be mended."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import ABSENT, FieldPath, Manifest, ObjectId, identify, mapping_at
from gitops.manifest.yaml import find_line, read_documents
from gitops.policy.violation import Violation
from gitops.render.explaining.field_lookup import value_at
from gitops.render.pipeline import SUBSTITUTION
from gitops.render.repository import Repository
from gitops.render.walk import Outcome

# These change a value where it stands.
_IN_PLACE = (SUBSTITUTION, "sops")


class Sources:
    """Reads each file once. `contents` are those that are known already."""

    def __init__(self, contents: dict[str, bytes] | None = None) -> None:
        self._contents = contents or {}
        self._objects: dict[str, dict[int | None, dict[ObjectId, FieldPath]]] = {}

    def locate(self, start: Location, name: ObjectId, field: FieldPath) -> Location:
        """As near to the field as is written, if an object or a patch begins at `start`. Else `start`."""
        if start.file not in self._objects:
            self._objects[start.file] = self._index(start.file)
        items = self._objects[start.file].get(start.line)
        if items is None or start.line is None:
            return start
        path = (*items.get(name, ()), *field)
        return start._replace(line=find_line(self._contents[start.file], path, document_line=start.line))

    def _index(self, file: str) -> dict[int | None, dict[ObjectId, FieldPath]]:
        """The lines on which objects begin, each with its items if it is a List."""
        try:
            if file not in self._contents:
                self._contents[file] = Path(file).read_bytes()
            documents = read_documents(self._contents[file], file)
        except (OSError, GitopsError):  # It is from another source, or encrypted as a whole.
            return {}
        return {
            line: _items(value)
            for value, line in documents
            if not mapping_at(value).keys().isdisjoint(("metadata", "items"))
        }


def _items(document: dict[str, Any]) -> dict[ObjectId, FieldPath]:
    items = document.get("items")
    numbered = enumerate(items) if isinstance(items, list) else ()
    return {identify(item): ("items", index) for index, item in numbered if mapping_at(item, "metadata")}


class _Setting(NamedTuple):
    value: Any
    location: Location


def blame(
    repository: Repository, outcome: Outcome, found: dict[Manifest, list[Violation]], sources: Sources
) -> Iterator[tuple[Manifest, Violation, Location]]:
    """Renders the unit once more, to see which step was the last to set or remove each label."""
    if outcome.unit.is_release:  # A chart's labels are set through its HelmRelease.
        yield from ((manifest, one, manifest.origin) for manifest, all_ in found.items() for one in all_)
        return
    fields = {violation.field for violations in found.values() for violation in violations}
    declared: dict[Manifest, ObjectId] = {}
    last: dict[tuple[Manifest, FieldPath], _Setting] = {}

    def observe(description: str, location: Location, manifests: Sequence[Manifest]) -> None:
        for manifest in manifests:
            is_new = manifest not in declared
            if is_new:
                declared[manifest] = manifest.id
            for field in fields:
                value = value_at(manifest.body, field)
                before = last.get((manifest, field)) or _Setting(ABSENT, manifest.origin)
                if value != before.value:
                    stays = is_new or description in _IN_PLACE
                    last[manifest, field] = _Setting(value, before.location if stays else location)

    again = repository.observe(outcome.unit, observe).objects
    # Units that came later may have supplied variables, but those add and remove no object.
    for manifest, twin in zip(outcome.objects, again, strict=True):
        for violation in found.get(manifest, ()):
            setting = last.get((twin, violation.field))
            start = setting.location if setting else manifest.origin
            yield manifest, violation, sources.locate(start, declared[twin], violation.field)
