"""Which tree a unit's `sourceRef` means."""

import copy
import re
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.render.catalog import Catalog
from gitops.render.inputs import Inputs
from gitops.render.unit import FLUX_SYSTEM, SOURCE_GROUP, Unit

_BOOTSTRAPPED = ObjectId(SOURCE_GROUP, "GitRepository", FLUX_SYSTEM, FLUX_SYSTEM)


class ForeignSourceError(GitopsError):
    """The unit's files are in another repository, which is not at hand."""


class Source(NamedTuple):
    tree: Tree
    ignore: str = ""  # the GitRepository's `spec.ignore`


class Sources:
    """Recognises the repository's own GitRepository, which means the tree at hand."""

    def __init__(self, tree: Tree, inputs: Inputs, catalog: Catalog) -> None:
        self._tree = tree
        self._inputs = inputs
        self._catalog = catalog
        self._addresses = {_repository_name(url) for url in inputs.urls}
        self._own = {_BOOTSTRAPPED}

    def of(self, unit: Unit) -> Source:
        source = unit.source
        known = self._catalog.get(source)
        ignore = str(mapping_at(known.manifest.body, "spec").get("ignore") or "") if known else ""
        if source in self._inputs.sources:
            return Source(self._inputs.sources[source], ignore)
        if self._is_own(source, self._catalog):
            return Source(self._tree, ignore)
        raise ForeignSourceError(
            f"the source {source} is not this repository",
            location=unit.locate("sourceRef"),
            hint=f"name a checkout of it with --local-sources {source}=PATH",
        )

    def over(self, catalog: Catalog) -> "Sources":
        other = copy.copy(self)
        other._catalog = catalog
        return other

    def knows(self, source: ObjectId) -> bool:
        return source in self._own or source in self._inputs.sources

    def adopt(self, source: ObjectId) -> None:
        """Take the user's word that `source` is this repository."""
        self._own.add(source)

    def recognise(self, path: str, declared: list[Unit], catalog: Catalog) -> Unit | None:
        """Learn from the units that the root `path` declares. Returns the one that is the root itself."""
        candidates = [unit for unit in declared if unit.problem is None]
        for unit in candidates:
            if unit.path == path and self._could_be_own(unit, catalog):
                self._own.add(unit.source)
                return unit
        if not any(self._is_own(unit.source, catalog) for unit in candidates):
            likely = {unit.source for unit in candidates if self._could_be_own(unit, catalog)}
            if len(likely) == 1:
                self._own |= likely
        return None

    def _is_own(self, source: ObjectId, catalog: Catalog) -> bool:
        if source in self._own:
            return True
        spec = mapping_at(catalog[source].manifest.body, "spec") if source in catalog else {}
        if _repository_name(str(spec.get("url"))) not in self._addresses:
            return False
        ref = mapping_at(spec, "ref")
        branch = self._inputs.branch
        return ref.keys() <= {"branch"} and branch in (None, ref.get("branch", branch))

    def _could_be_own(self, unit: Unit, catalog: Catalog) -> bool:
        """Nothing speaks against it. A bootstrap makes the source outside Git, and a copy has no address."""
        if self._is_own(unit.source, catalog):
            return True
        if unit.source.kind != "GitRepository" or unit.source in self._inputs.sources:
            return False
        if unit.source not in catalog:
            return True
        return not self._addresses and unit.path != "." and self._has_folder(unit.path)

    def _has_folder(self, path: str) -> bool:
        try:
            return self._tree.find(path) is not None
        except GitopsError:
            return False


def _repository_name(url: str) -> str:
    """`owner/name`, which is the same over SSH and HTTPS, and under a host alias."""
    return "/".join(re.split(r"[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:])
