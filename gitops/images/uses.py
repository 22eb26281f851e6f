"""A place where an image is used, and how another is written there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from gitops.config.image_rules import SearchRule
from gitops.images.embedded import Edit, Scalar, edited
from gitops.images.names import Name
from gitops.images.rulebook import Placed
from gitops.manifest.objects import Body, FieldPath, Manifest, path_text


class Slot(NamedTuple):
    """A span of the string at `path`, or of a scalar that is embedded in it."""

    path: FieldPath
    within: tuple[Scalar, ...]
    start: int
    end: int


class Parts(NamedTuple):
    """The further fields of an image that is split, whose `Use.slot` is the repository's."""

    tag: Slot
    registry: Slot | None
    digest: Slot | None
    registry_text: str


class Use(NamedTuple):
    """`inner` is the path in each embedded document. `rule` is None for the default rule."""

    manifest: Manifest
    image: str
    slot: Slot
    inner: tuple[FieldPath, ...]
    rule: Placed[SearchRule] | None
    parts: Parts | None = None

    @property
    def field(self) -> str:
        return " > ".join(map(path_text, (self.slot.path, *self.inner)))

    def writes(self, image: str) -> Iterator[tuple[Slot, str]]:
        if self.parts is None:
            yield self.slot, image
            return
        old, new, parts = Name.of(self.image), Name.of(image), self.parts
        if new.repo != old.repo:
            if parts.registry and parts.registry_text:
                yield parts.registry, new.registry or "docker.io"
                yield self.slot, new.repo.removeprefix(f"{new.registry}/")
            else:
                yield self.slot, new.repo
        tag = new.tag or old.tag
        if parts.digest:
            yield parts.tag, tag
            yield parts.digest, new.digest
        else:
            yield parts.tag, f"{tag}@{new.digest}" if new.digest else tag


def rewritten(body: Body, writes: Iterable[tuple[Slot, str]]) -> Body:
    """A copy that shares with `body` all that is unchanged."""
    edits: dict[FieldPath, list[Edit]] = defaultdict(list)
    for slot, text in writes:
        edits[slot.path].append(Edit(slot.within, slot.start, slot.end, text))
    body = body.copy()
    copies = {id(body)}
    for path, of_field in edits.items():
        holder: Any = body
        for step in path[:-1]:
            if id(holder[step]) not in copies:
                holder[step] = holder[step].copy()
                copies.add(id(holder[step]))
            holder = holder[step]
        old = holder.get(path[-1]) if isinstance(holder, dict) else holder[path[-1]]
        holder[path[-1]] = edited(old if isinstance(old, str) else "", of_field)
    return body
