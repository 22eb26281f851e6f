"""Which sources mean the repository at hand."""

import re

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.render.supply.catalog import Catalog, Known, spec_of
from gitops.render.supply.inputs import Inputs
from gitops.render.units.unit import FLUX_SYSTEM, SOURCE_GROUP, Unit

BOOTSTRAPPED = ObjectId(SOURCE_GROUP, "GitRepository", FLUX_SYSTEM, FLUX_SYSTEM)

_PUBLISHED_KINDS = ("OCIRepository", "Bucket")
_NETWORK_URL = re.compile(r"(?:(?:https?|ssh|git)://(?:[^/]*@)?([^/]+)/|(?:[^/:]*@)?([^/:]+):(?!//))(.*)")


class Identity:
    """Offline it guesses, to show something. With a fetcher it needs proof, and fetches otherwise."""

    def __init__(self, tree: Tree, inputs: Inputs) -> None:
        self.own = {BOOTSTRAPPED}
        self._tree = tree
        self._inputs = inputs
        self._strict = inputs.fetcher is not None
        self._name = _full_address if self._strict else _repository_name
        self._addresses = set(map(self._name, inputs.urls))

    def is_own(self, source: ObjectId, known: Known | None) -> bool:
        if source in self.own:
            return True
        # Knowing our address must not get a tenant our files without credentials of its own.
        if known is None or (self._strict and known.author) or not self._has_our_address(known):
            return False
        ref, branch = spec_of(known).get("ref") or {}, self._inputs.branch
        if self._strict:
            return branch is not None and ref == {"branch": branch}
        ref = mapping_at(ref)
        return ref.keys() <= {"branch"} and branch in (None, ref.get("branch", branch))

    def recognise(self, path: str, declared: list[Unit], catalog: Catalog) -> Unit | None:
        """Learn from the units that the root `path` declares. Returns the one that is the root itself."""
        candidates = [unit for unit in declared if unit.problem is None and not unit.spec.kube_config]
        certain = [unit for unit in candidates if self.is_own(unit.source, catalog.get(unit.source))]
        for unit in (*certain, *candidates):
            if unit.path == path and self._could_be_root(unit, catalog, others_are_own=bool(certain)):
                self.own.add(unit.source)
                return unit
        if not certain:
            likely = {unit.source for unit in declared if self._could_be_own(unit, catalog)}
            likely = {source for source in likely if source.kind == "GitRepository"} or likely
            if len(likely) == 1 and not (self._strict and likely <= catalog.keys()):
                self.own |= likely
        return None

    def _could_be_root(self, unit: Unit, catalog: Catalog, *, others_are_own: bool) -> bool:
        known = catalog.get(unit.source)
        if self.is_own(unit.source, known):
            return True
        if self._strict and others_are_own:
            return False
        # A folder stands in for whichever branch its root follows.
        is_folder = self._inputs.fetcher is not None and self._inputs.fetcher.followed is None
        return bool(is_folder and known and self._has_our_address(known)) or self._could_be_own(unit, catalog)

    def _could_be_own(self, unit: Unit, catalog: Catalog) -> bool:
        """Whether its source is undeclared, as a bootstrap can leave it, or our own URL is not known."""
        if unit.problem or unit.source in self._inputs.sources:
            return False
        if unit.source.kind != "GitRepository":
            return self._could_be_published(unit, catalog)
        if unit.source not in catalog:
            return not self._strict or self._has_folder(unit.path)
        return not self._addresses and unit.path != "." and self._has_folder(unit.path)

    def _could_be_published(self, unit: Unit, catalog: Catalog) -> bool:
        """An artifact that CI makes of these files, for a cluster that does not read Git itself."""
        if self._strict or unit.source.kind not in _PUBLISHED_KINDS:
            return False
        is_bootstrapped = unit.source not in catalog or unit.source.name == FLUX_SYSTEM
        return is_bootstrapped and unit.path != "." and self._has_folder(unit.path)

    def _has_our_address(self, known: Known) -> bool:
        return self._name(str(spec_of(known).get("url"))) in self._addresses

    def _has_folder(self, path: str) -> bool:
        try:
            return self._tree.find(path) is not None
        except GitopsError:
            return False


def _repository_name(url: str) -> str:
    """`owner/name`, which is the same over SSH and HTTPS, and under a host alias."""
    return "/".join(re.split(r"[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:])


def _full_address(url: str) -> str:
    """Host, port and path, which are the same over SSH and HTTPS on their usual ports."""
    if not (parts := _NETWORK_URL.fullmatch(url)):
        return url.removeprefix("file://").rstrip("/")
    host = re.sub(r":(22|443)$", "", (parts[1] or parts[2]).lower())
    return f"{host}/{parts[3].strip('/').removesuffix('.git')}"
