"""From the text of a file to the objects in it."""

from collections import deque
from typing import Any

from gitops.kustomize.options import SetAside
from gitops.kustomize.resources.resource import text_or_empty
from gitops.kustomize.scalars.values import is_null
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.yaml import read_documents, settle

Located = tuple[Body, Location]


def read_objects(
    content: bytes | str, file: str, *, as_patch: bool = False, set_aside: SetAside | None = None
) -> list[Located]:
    """The objects of a file. As in kustomize, the items of its `List`s come after its other objects."""
    documents = read_documents(content, file, keep_spelling=True, as_patch=as_patch)
    pending = deque((value, Location(file, line)) for value, line in documents)
    if len(pending) == 1 and _list_kind(pending[0][0]) in ("List", "ResourceList"):
        # Only the items of a file that is one plain List keep their spelling.
        pending = deque(_items(*pending[0]))
    objects = []
    while pending:
        value, location = pending.popleft()
        if _list_kind(value).endswith("List"):
            pending += _items(settle(value), location)
        elif value not in ({}, []) and not is_null(value):
            if set_aside and not mapping_at(value, "metadata").get("name") and set_aside(value, location):
                settle(value)
                continue
            check_object(value, location)
            objects.append((value, location))
    return objects


def is_inline(entry: str) -> bool:
    """Whether an entry that may be a path or the YAML itself is the latter."""
    return not entry or "\n" in entry or entry.startswith("{")


def read_inline(text: str, location: Location) -> list[Located]:
    """The objects in a string that is written at `location`."""
    try:
        return [(body, location) for body, _ in read_objects(text, location.file)]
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


def _items(value: Body, location: Location) -> list[tuple[Any, Location]]:
    items = value["items"]
    if is_null(items):
        return []
    if type(items) is not list:
        raise GitopsError("items must be a list", location=location)
    return [(item, location) for item in items]
