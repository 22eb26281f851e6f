"""One revision of a repository, as units that can be rendered."""

import copy
import posixpath
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import msgspec

from gitops.kustomize import Observer, Remote
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.limits import MAX_UNITS
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.redaction import Redactor
from gitops.manifest.tree import Tree
from gitops.render import pipeline
from gitops.render.catalog import Catalog, Known
from gitops.render.ignore import Patterns
from gitops.render.inputs import Inputs
from gitops.render.pipeline import Rendered
from gitops.render.recording import Reads, RecordingRemote, RecordingTree
from gitops.render.sources import Source, Sources
from gitops.render.spec import SourceRef
from gitops.render.unit import Unit, UnitId, implicit_root
from gitops.render.variables import entries_of, secret_keys

# A variable source's values and which of them are secret. None when it does not exist.
_Entries = tuple[dict[str, str], set[str]] | None


class _Cached(NamedTuple):
    rendered: Rendered
    source: Source
    reads: Reads
    lookups: dict[ObjectId, _Entries]
    remote: Remote | None  # that served it a remote base


class RenderCache:
    """Earlier renders, for as long as what they read is unchanged. Use one with one kind of `Inputs`."""

    def __init__(self) -> None:
        self.current: dict[tuple[UnitId, bool], _Cached] = {}
        self.earlier: dict[tuple[UnitId, bool], _Cached] = {}

    def begin(self) -> None:
        """Forget the units that the last revision did not use."""
        self.earlier, self.current = self.current, {}


class Repository:
    """Render `root`, `accept` the result, and go on with the units that this returns.

    Units may be rendered from several threads. An unchanged unit comes back with the same `objects` list.
    """

    def __init__(self, tree: Tree, path: str, inputs: Inputs, *, cache: RenderCache | None = None) -> None:
        self._path = posixpath.normpath(path)
        self._inputs = inputs
        self._cache = cache or RenderCache()
        self._cache.begin()
        self._catalog: Catalog = {}
        self._live: dict[ObjectId, Known | None] = {}
        self._sources = Sources(tree, inputs, self._catalog)
        self._seen: set[UnitId] = set()
        self._keyless: Rendered | None = None

    @cached_property
    def root(self) -> Unit:
        """The Kustomization that points at the root path, as after `flux bootstrap`, or else a plain unit."""
        plain = implicit_root(self._path)
        try:
            # No key is needed to find the Kustomizations, one of which may be what names the keys.
            rendered = self._keyless = self._render(plain, keyless=True)
        except GitopsError as error:
            return replace(plain, problem=error)
        if itself := self._sources.recognise(self._path, rendered.children, rendered.catalog):
            if itself.source in rendered.catalog:
                self._catalog[itself.source] = rendered.catalog[itself.source]
            return replace(itself, ancestors=())
        for child in rendered.children:
            if child.id == plain.id:
                return (
                    replace(plain, problem=child.problem)
                    if child.problem
                    else implicit_root(self._path, "root")
                )
        return plain

    def render(self, unit: Unit) -> Rendered:
        try:
            if unit.problem:
                raise unit.problem
            if self._keyless and unit is self._keyless.unit and not self._keyless.masked:
                return self._keyless
            return self._render(unit, keyless=False)
        except GitopsError as error:
            raise Redactor(unit.secret_values).clean_error(error.at(unit.origin)) from None

    def look_up(self, wanted: ObjectId) -> Known | None:
        """A variable source: as an accepted unit holds it, or else as the cluster does."""
        if wanted in self._catalog:
            return self._catalog[wanted]
        if self._inputs.cluster and not self._live.get(wanted):
            body = self._inputs.cluster(wanted)
            self._live[wanted] = Known(Manifest(body, Location(f"{wanted} in the cluster"))) if body else None
        return self._live.get(wanted)

    def unknown_inputs(self, unit: Unit) -> list[ObjectId]:
        """The objects that the unit reads and no accepted unit holds. One that is not rendered yet might."""
        source = [] if self._sources.knows(unit.source) else [unit.source]
        return [wanted for wanted in (*source, *unit.variable_sources) if wanted not in self._catalog]

    def accept(self, rendered: Rendered) -> list[Unit]:
        """Let the unit's objects serve as inputs to others, and return the units that it adds."""
        self._catalog.update(rendered.catalog)
        self._seen.add(rendered.unit.id)
        added = {child.id: child for child in rendered.children if child.id not in self._seen}
        self._seen.update(added)
        if added and len(self._seen) > MAX_UNITS:
            raise GitopsError(f"the repository has more than the limit of {MAX_UNITS} Kustomizations")
        return list(added.values())

    def fork(self) -> "Repository":
        """One in which to look ahead from the root: what it accepts does not count here."""
        other = copy.copy(self)
        other._catalog = dict(self._catalog)
        other._sources = self._sources.over(other._catalog)
        other._seen = set()
        return other

    def start_over(self) -> None:
        """Let `accept` return every unit once more. The inputs that are known stay known."""
        self._seen.clear()

    def adopt(self, unit: Unit) -> None:
        """Treat the source of a unit that came from elsewhere as this repository."""
        self._sources.adopt(unit.source)

    def relocate(self, unit: Unit, path: str) -> Unit:
        """The unit with a folder of this repository in place of its source and path."""
        moved = replace(
            unit, spec=msgspec.structs.replace(unit.spec, path=path, source_ref=SourceRef("Folder", path))
        )
        self.adopt(moved)
        return moved

    def observe(self, unit: Unit, observer: Observer) -> Rendered:
        """Render afresh, telling `observer` of each step."""
        return self._render_afresh(
            unit, self._sources.of(unit), replace(self._inputs, observer=observer)
        ).rendered

    def _render(self, unit: Unit, *, keyless: bool) -> Rendered:
        source = self._sources.of(unit)
        key = (unit.id, keyless)
        cached = self._cache.current.get(key) or self._cache.earlier.get(key)
        if cached and self._still_holds(cached, unit, source):
            cached = cached._replace(rendered=replace(cached.rendered, unit=unit), source=source)
        else:
            cached = self._render_afresh(
                unit, source, replace(self._inputs, sops=None) if keyless else self._inputs
            )
        self._cache.current[key] = cached
        return cached.rendered

    def _still_holds(self, cached: _Cached, unit: Unit, source: Source) -> bool:
        return (
            cached.rendered.unit == unit
            and cached.remote in (None, self._inputs.remote)
            and cached.source.ignore == source.ignore
            and (cached.source.tree is source.tree or cached.reads.hold_in(source.tree))
            and all(_entries(self.look_up(wanted)) == seen for wanted, seen in cached.lookups.items())
        )

    def _render_afresh(self, unit: Unit, source: Source, inputs: Inputs) -> _Cached:
        tree = RecordingTree(source.tree)
        lookups: dict[ObjectId, _Entries] = {}

        def look_up(wanted: ObjectId) -> Known | None:
            known = self.look_up(wanted)
            lookups[wanted] = _entries(known)
            return known

        ignore = [Patterns(source.ignore, ".", f"spec.ignore of {unit.source}")] if source.ignore else []
        if inputs.ignore:
            ignore.append(Patterns("\n".join(inputs.ignore), unit.path, "--ignore-paths"))
        remote = RecordingRemote(inputs.remote) if inputs.remote else None
        rendered = pipeline.render(unit, tree, ignore, look_up, replace(inputs, remote=remote))
        return _Cached(
            rendered, source, tree.reads, lookups, inputs.remote if remote and remote.used else None
        )


def _entries(known: Known | None) -> _Entries:
    return None if known is None else (entries_of(known), secret_keys(known))
