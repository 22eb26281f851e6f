"""Which document each mapping and list of an object came from: its own, a patch, or another object's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gitops.kustomize.scalars.written import PRINTED_EMPTY, Copied, Way, Written
from gitops.manifest.objects import Body


class _Located(NamedTuple):
    """A mapping or a list in an object."""

    collection: Any
    way: Way = ()
    parent: "_Located | None" = None


def _locate_all(top: _Located) -> Iterator[_Located]:
    yield top
    is_list = type(top.collection) is list
    for key, item in enumerate(top.collection) if is_list else top.collection.items():
        if type(item) is dict or type(item) is list:
            name = item.get("name") if is_list and type(item) is dict else None
            yield from _locate_all(_Located(item, (*top.way, str(name or key)), top))


class Origins:
    """Each table keeps the collection beside its `id`, which could otherwise pass to another."""

    __slots__ = ("_foreign", "_located", "own")

    def __init__(self, own: Written) -> None:
        self.own = own
        self._foreign: dict[int, tuple[Any, Written]] = {}
        self._located: dict[int, _Located] = {}

    def of(self, collection: Any) -> Written:
        return self._foreign.get(id(collection), (collection, self.own))[1]

    def note(self, collection: Any, written: Written) -> None:
        """Note where a collection that may become part of the object was written, and all those in it."""
        for part in collections_in(collection):
            self._foreign[id(part)] = part, written

    def note_copy(self, copy: Any, original: Any, source: "Origins", source_body: Body) -> None:
        """`copy` is a clone of a collection in `source_body`, whose origins are `source`."""
        for new, old in zip(collections_in(copy), collections_in(original), strict=True):
            written = source.of(old)
            if type(written) is not Copied:
                written = Copied(written, source.way_to(source_body, old))
            self._foreign[id(new)] = new, written

    def note_reprinted(self, body: Body) -> None:
        """The object has been printed and read again, so only what is empty has brackets."""
        self._foreign = {id(part): (part, PRINTED_EMPTY) for part in collections_in(body) if not part}

    def is_in_brackets(self, body: Body, collection: Any) -> bool:
        """Whether it, or one that holds it, was written with `{}` or `[]`."""
        chain = [self._locate(body, collection)]
        while parent := chain[-1].parent:
            chain.append(parent)
        is_own = True
        for part, way, _ in reversed(chain):
            is_foreign = id(part) in self._foreign
            is_own &= not is_foreign  # Below a foreign collection, any other was made by the build.
            if (is_own or is_foreign) and self.of(part).has_brackets(way):
                return True
        return False

    def way_to(self, body: Body, collection: Any) -> Way:
        return self._locate(body, collection).way

    def _locate(self, body: Body, collection: Any) -> _Located:
        """One walk of the object serves until it has gained the collection that is asked for."""
        if id(collection) not in self._located:
            self._located = {id(found.collection): found for found in _locate_all(_Located(body))}
        return self._located.get(id(collection)) or _Located(collection)


def collections_in(collection: Any) -> list[Any]:
    """It, and each mapping and list at any depth in it."""
    found = [collection]
    for part in found:
        found += [
            item for item in (part.values() if type(part) is dict else part) if type(item) in (dict, list)
        ]
    return found
