"""From the text of a file to the objects in it."""

from collections import deque
from typing import Any, NamedTuple

from gitops.kustomize.options import SetAside
from gitops.kustomize.resources.resource import text_or_empty
from gitops.kustomize.scalars.values import is_null
from gitops.kustomize.scalars.written import AS_JSON, InFile, SourceFile, Written
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.yaml import read_documents, settle


class Loaded(NamedTuple):
    body: Body
    location: Location
    written: Written


def read_objects(content: bytes | str, file: str) -> list[tuple[Body, Location]]:
    """As `load_objects`, for callers that build nothing from them."""
    return [(body, location) for body, location, _ in load_objects(content, file)]


def load_objects(
    content: bytes | str, file: str, *, as_patch: bool = False, set_aside: SetAside | None = None
) -> list[Loaded]:
    """The objects of a file. As in kustomize, the items of its `List`s come after its other objects."""
    documents = read_documents(content, file, keep_spelling=True, as_patch=as_patch)
    source = SourceFile(content)
    pending: deque[tuple[Any, Location, Written]]
    if len(documents) == 1 and _list_kind(documents[0].value) in ("List", "ResourceList"):
        # Only the items of a file that is one plain List keep their spelling. Others pass through JSON.
        value, line = documents[0]
        location = Location(file, line)
        pending = deque(
            (item, location, InFile(source, line, at)) for at, item in enumerate(_items(value, location))
        )
    else:
        pending = deque((value, Location(file, line), InFile(source, line)) for value, line in documents)
    objects = []
    while pending:
        value, location, written = pending.popleft()
        if _list_kind(value).endswith("List"):
            pending += [(item, location, AS_JSON) for item in _items(settle(value), location)]
        elif value not in ({}, []) and not is_null(value):
            if set_aside and not mapping_at(value, "metadata").get("name") and set_aside(value, location):
                settle(value)
                continue
            check_object(value, location)
            objects.append(Loaded(value, location, written))
    return objects


def is_inline(entry: str) -> bool:
    """Whether an entry that may be a path or the YAML itself is the latter."""
    return not entry or "\n" in entry or entry.startswith("{")


def read_inline(text: str, location: Location) -> list[Loaded]:
    """The objects in a string that is written at `location`."""
    try:
        return [loaded._replace(location=location) for loaded in load_objects(text, location.file)]
    except GitopsError as error:
        error.location = location
        raise


def check_object(value: Any, location: Location) -> None:
    if type(value) is not dict:
        raise GitopsError("this document is not a Kubernetes object: it must be a map", location=location)
    kind = text_or_empty(value.get("kind"))
    if not kind:
        raise GitopsError("this document is not a Kubernetes object: it has no kind", location=location)
    if kind.endswith("List"):
        value.setdefault("metadata", {})
        return
    metadata = value.get("metadata")
    if type(metadata) is not dict or not text_or_empty(metadata.get("name")):
        raise GitopsError("the object has no metadata.name", location=location, subject=kind)


def _list_kind(value: Any) -> str:
    """The kind of a document that has `items`."""
    return text_or_empty(value.get("kind")) if type(value) is dict and "items" in value else ""


def _items(value: Body, location: Location) -> list[Any]:
    items = value["items"]
    if is_null(items):
        return []
    if type(items) is not list:
        raise GitopsError("items must be a list", location=location)
    return items
