"""The objects that a release names: as the repository renders them, or else as the cluster holds them."""

from collections.abc import Iterable
from functools import cached_property, partial
from itertools import chain

from gitops.manifest.errors import Location
from gitops.manifest.objects import Manifest, ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.render.fetching.fetcher import Fetcher
from gitops.render.fetching.order import KINDS, Terms
from gitops.render.repository import Repository
from gitops.render.sources.resolver import ForeignSourceError
from gitops.render.steps.variables import secret_keys
from gitops.render.supply.catalog import Known
from gitops.render.supply.supplies import secret_data
from gitops.render.units.unit import SOURCE_GROUP, Unit
from gitops.render.walk import Outcome, walk

_Index = dict[tuple[object, ObjectId], Known]


class Surroundings:
    """`outcomes` may be a few of the repository's units. The others are rendered when something is missed."""

    def __init__(self, repository: Repository, outcomes: list[Outcome], fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        self.repository = repository
        self._near = _index(outcomes)
        self._is_whole = any(outcome.unit is repository.root for outcome in outcomes) and len(outcomes) > 1

    def find(self, wanted: ObjectId, unit: Unit) -> Known | None:
        """What cannot be decrypted is taken from the cluster too, if there is one."""
        key = (_cluster_of(unit), wanted)
        known = self._near.get(key) or self._far.get(key)
        return known if known and not known.masked else self.live(wanted, unit) or known

    def live(self, wanted: ObjectId, unit: Unit) -> Known | None:
        cluster = self.repository.inputs.cluster
        body = cluster(wanted) if cluster and unit.spec.kube_config is None else None
        if body is None:
            return None
        # Who wrote a ConfigMap in the cluster may have substituted or decrypted secrets into it.
        twin = self._near.get((None, wanted))
        is_secret = bool(twin and secret_keys(twin))
        return Known(Manifest(body, Location(f"{wanted} in the cluster")), encrypted=is_secret)

    def secret(self, namespace: str, name: str, unit: Unit) -> dict[str, bytes]:
        """Its data; none if it is out of reach."""
        found = self.find(ObjectId("", "Secret", namespace, name), unit)
        return secret_data(found.manifest) if found and not found.masked else {}

    def tree_of(self, source: ObjectId, unit: Unit) -> Tree:
        """A chart is fetched from another Git repository as it is from anywhere else."""
        try:
            return self.repository.source_of(source, unit).tree
        except ForeignSourceError:
            if source.kind not in KINDS or (known := self.find(source, unit)) is None:
                raise
        secret = partial(self.secret, source.namespace, unit=unit)
        terms = Terms(secret, confined=unit.declared_by is not None, pull_secrets=lambda _: [])
        return self._fetcher.fetch(known.manifest, terms).tree

    def repository_at(self, url: str, namespace: str, unit: Unit) -> ObjectId | None:
        """The HelmRepository whose credentials serve a dependency that names `url`."""
        wanted = (_cluster_of(unit), "HelmRepository", namespace, url.rstrip("/"))
        for (cluster, source), known in chain(self._near.items(), self._far.items()):
            own_url = str(mapping_at(known.manifest.body, "spec").get("url")).rstrip("/")
            if (cluster, source.kind, source.namespace, own_url) == wanted:
                return source
        return None

    @cached_property
    def _far(self) -> _Index:
        return {} if self._is_whole else _index(walk(self.repository.fork(), self.repository.root))


class LiveSurroundings(Surroundings):
    """The cluster's objects alone."""

    def find(self, wanted: ObjectId, unit: Unit) -> Known | None:
        return self.live(wanted, unit)


def placed_id(manifest: Manifest, unit: Unit) -> ObjectId:
    written = manifest.id
    return written if written.namespace else written._replace(namespace=unit.id.namespace)


def _index(outcomes: Iterable[Outcome]) -> _Index:
    index: _Index = {}
    for rendered in filter(None, (outcome.rendered for outcome in outcomes)):
        sources = {one.id: Known(one) for one in rendered.objects if one.id.group == SOURCE_GROUP}
        for known in (sources | rendered.catalog).values():
            index.setdefault((_cluster_of(rendered.unit), placed_id(known.manifest, rendered.unit)), known)
    return index


def _cluster_of(unit: Unit) -> object:
    return unit.spec.kube_config and (unit.id.namespace, unit.spec.kube_config)
