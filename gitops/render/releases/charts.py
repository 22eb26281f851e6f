"""Which chart a release means, and how to get it."""

import posixpath
from collections.abc import Callable, Hashable
from functools import partial, reduce
from typing import NamedTuple

from gitops.helm.chart import Chart
from gitops.helm.dependencies import complete_chart
from gitops.helm.repositories import Access, Repositories
from gitops.helm.values import read_values, write_values
from gitops.manifest.errors import GitopsError
from gitops.manifest.helm_values import merged
from gitops.manifest.objects import Manifest, ObjectId
from gitops.manifest.tree import Tree
from gitops.render.releases.spec import ChartSpec, ReleaseSpec, RepositorySpec, spec_of
from gitops.render.releases.surroundings import Surroundings
from gitops.render.units.spec import SourceRef
from gitops.render.units.unit import SOURCE_GROUP, Unit, normal_path

_BUILD_LENGTH = 12  # of the digest that helm-controller adds to the version of an OCIRepository's chart


class ChartOrder(NamedTuple):
    """Orders with one `key` give the same chart. Only `get` may be called from another thread."""

    key: Hashable
    get: Callable[[], Chart]


class Charts:
    def __init__(self, surroundings: Surroundings, repositories: Repositories) -> None:
        self._surroundings = surroundings
        self._repositories = repositories
        self._from_trees: dict[tuple[ObjectId, Tree, str], Chart] = {}

    def order(self, spec: ReleaseSpec, namespace: str, unit: Unit) -> ChartOrder:
        if spec.chart and not spec.chart_ref:
            return self._by_spec(spec.chart.spec, namespace, unit)
        if spec.chart or not spec.chart_ref:
            raise GitopsError("it needs either spec.chart or spec.chartRef")
        source = _source_id(spec.chart_ref, namespace)
        if source.kind == "HelmChart":
            return self._by_spec(spec_of(self._declared(source, unit), ChartSpec), source.namespace, unit)
        if source.kind == "OCIRepository" and source not in self._surroundings.repository.inputs.sources:
            repository, access = self._repository(source, unit)
            return ChartOrder((repository, access), partial(self._artifact, repository, access))
        return self._in_tree(ChartSpec(".", spec.chart_ref), source, unit)

    def _by_spec(self, spec: ChartSpec, namespace: str, unit: Unit) -> ChartOrder:
        source = _source_id(spec.source_ref, namespace)
        if source.kind != "HelmRepository":
            return self._in_tree(spec, source, unit)
        repository, access = self._repository(source, unit)

        def get() -> Chart:
            chart = self._repositories.pull(repository.url, spec.chart, spec.version, access)
            return _with_values_files(chart, spec, lambda name: chart.files.get(name))

        return ChartOrder((repository.url, access, spec), get)

    def _in_tree(self, spec: ChartSpec, source: ObjectId, unit: Unit) -> ChartOrder:
        """Read at once, since only its files can tell whether it has changed."""
        tree = self._surroundings.tree_of(source, unit)
        key = (source, tree, normal_path(spec.chart))

        def pull(url: str, name: str, version: str) -> Chart:
            known = self._surroundings.repository_at(url, source.namespace, unit)
            repository, access = self._repository(known, unit) if known else (RepositorySpec(url), Access())
            return self._repositories.pull(repository.url, name, version, access)

        if key not in self._from_trees:
            self._from_trees[key] = complete_chart(tree, key[2], pull)
        chart = _with_values_files(
            self._from_trees[key], spec, lambda name: tree.read(name) if tree.find(name) else None
        )
        return ChartOrder(chart.digest, lambda: chart)

    def _artifact(self, spec: RepositorySpec, access: Access) -> Chart:
        registries = self._repositories.registries
        chart, digest = registries.artifact(spec.url, spec.ref, access, spec.layer_selector.media_type)
        return chart.with_build(digest.partition(":")[2][:_BUILD_LENGTH])

    def _repository(self, source: ObjectId, unit: Unit) -> tuple[RepositorySpec, Access]:
        """Without a Secret that is out of reach, the repository may still answer."""
        spec = spec_of(self._declared(source, unit), RepositorySpec)
        login, tls = (
            self._surroundings.secret(source.namespace, ref.name, unit) if ref else {}
            for ref in (spec.secret_ref, spec.cert_secret_ref)
        )
        access = Access(
            tuple(sorted(login.items())), insecure=spec.insecure, pass_credentials=spec.pass_credentials
        )
        if tls or login.keys() & {"caFile", "certFile"}:  # Flux once took these from secretRef.
            from gitops.render.fetching.oci_repository import certificates

            authority, identity = certificates(tls or login)
            access = access._replace(authority=authority, identity=identity)
        return spec, access

    def _declared(self, source: ObjectId, unit: Unit) -> Manifest:
        if (known := self._surroundings.find(source, unit)) is None:
            raise GitopsError(f"the source {source} does not exist")
        return known.manifest


def _source_id(ref: SourceRef, namespace: str) -> ObjectId:
    return ObjectId(SOURCE_GROUP, ref.kind, ref.namespace or namespace, ref.name)


def _with_values_files(chart: Chart, spec: ChartSpec, read: Callable[[str], bytes | None]) -> Chart:
    """Together they take the place of the chart's own values.yaml."""
    names = [posixpath.normpath(name.lstrip("/")) for name in (spec.values_file, *spec.values_files) if name]
    layers = []
    for name in names:
        if (content := read(name)) is not None:
            layers.append(read_values(content, name))
        elif not spec.ignore_missing_values_files:
            raise GitopsError(f"valuesFiles: no such file: {name}")
    return chart.with_files({"values.yaml": write_values(reduce(merged, layers))}) if layers else chart
