"""Turns a plan into objects: each kustomization gathers its resources, generates, and transforms."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, NamedTuple

from gitops.kustomize.growth import Growth
from gitops.kustomize.loading.folder import File, without_credentials
from gitops.kustomize.loading.plan import Include, Layer, Objects
from gitops.kustomize.options import Options
from gitops.kustomize.references.variables import Variables
from gitops.kustomize.resources.resource import Resource, Source
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.openapi import SchemaChoice
from gitops.kustomize.running.plugins import function_of, plugin_step
from gitops.kustomize.running.provenance import note_transformer, source_below, source_of_step
from gitops.kustomize.running.step import Context, Step
from gitops.kustomize.running.steps import generator_steps, transformer_steps
from gitops.kustomize.settings.error_chain import trace, tracing
from gitops.kustomize.settings.place import Place
from gitops.kustomize.tables.configuration import Configuration, merged, read_configuration
from gitops.kustomize.tables.default_fields import DEFAULT_FIELDS
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import clone
from gitops.manifest.schema import BUILTIN


class Gathered:
    """What a kustomization hands to the one that includes it. Its components work on the same one."""

    def __init__(self) -> None:
        self.resources = ResourceSet()
        self.tables: Configuration = {}
        self.variables = Variables()

    def absorb(self, base: "Gathered") -> None:
        for resource in base.resources:
            self.resources.add(resource)
        self.tables = merged(self.tables, base.tables)
        self.variables.absorb(base.variables)


class Visit(NamedTuple):
    """One use of a kustomization. `source` is None unless provenance is wanted.

    `shared` says that the plan's objects are needed again, and must be copied. `route` is the entries
    that led here.
    """

    layer: Layer
    source: Source | None
    shared: bool = False
    outer_namespace: str = ""
    route: tuple[Place, ...] = ()

    @property
    def namespace(self) -> str:
        """Its own, or else that of the nearest kustomization that includes it."""
        return self.layer.fields.get("namespace") or self.outer_namespace

    def source_of(self, include: Include) -> Source | None:
        return self.source and source_below(self.source, include.name or self.layer.file_name, include.remote)

    def shares(self, include: Include) -> bool:
        return self.shared or include.part.uses > 1

    def enter(self, include: Include, layer: Layer) -> "Visit":
        route = (*self.route, include.place)
        return Visit(layer, self.source_of(include), self.shares(include), self.namespace, route)


class Assembler:
    def __init__(self, options: Options, *, lists_transformers: bool) -> None:
        self.growth = Growth()
        self._observer = options.observer
        self._vet_copy = options.vet_copy
        self._lists_transformers = lists_transformers
        self._openapi = SchemaChoice()
        self._parsed: dict[Any, Any] = {}
        self._memo: dict[Any, Any] = {}
        self._deferred: list[GitopsError] = []
        self._last_run: tuple[str, ResourceSet] | None = None

    def assemble(self, visit: Visit, gathered: Gathered) -> Gathered:
        layer = visit.layer
        self._openapi.consider(layer)
        self._include_all(visit, "resources", gathered)
        self._configure(layer, gathered)
        self._generate(visit, gathered.resources)
        self._include_all(visit, "components", gathered)
        self._transform(visit, gathered)
        self._validate(visit, gathered.resources)
        gathered.variables.declare(layer.fields.get("vars", ()), layer.place.at("vars"), gathered.resources)
        return gathered

    def apply(self, layer: Layer, step: Step, resources: ResourceSet) -> list[Iterable[Resource]]:
        """Run one step. Returns the objects that each of its entries may have changed."""
        if self._last_run != (step.kind, resources):
            self._last_run, self._memo = (step.kind, resources), {}
        context = Context(
            layer.folder,
            self._openapi.schema,
            self._parsed,
            self._memo,
            self.growth,
            self._vet_copy,
            self._deferred,
        )
        self._openapi.builtin_was_consulted |= step.kind.startswith("Patch")
        touched = []
        with tracing(self._deferred, step.place, lambda: f"while applying {step} at"):
            for place, changed in function_of(step.kind)(resources, step, context):
                if self._observer:
                    self.report(str(step._replace(place=place)), place, changed)
                touched.append(changed)
        return touched

    def report(self, description: str, place: Place, resources: Iterable[Resource]) -> None:
        if self._observer:
            self._observer(description, place.location(), list(resources))

    def _include_all(self, visit: Visit, field: str, gathered: Gathered) -> None:
        for include in visit.layer.includes.get(field, ()):
            part = include.part
            with tracing(self._deferred, include.place, lambda: "included by"):
                if isinstance(part, Objects):
                    loaded = self._load(visit, include, part, gathered.resources)
                    if self._observer and field == "resources":
                        self.report(f"resource {without_credentials(include.name)}", include.place, loaded)
                elif field == "components":
                    self.assemble(visit.enter(include, part), gathered)
                else:
                    gathered.absorb(self.assemble(visit.enter(include, part), Gathered()))

    def _load(self, visit: Visit, include: Include, part: Objects, resources: ResourceSet) -> list[Resource]:
        source, copy, route = visit.source_of(include), visit.shares(include), (*visit.route, include.place)
        loaded = [
            Resource(clone(body) if copy else body, location, self._openapi.schema, written=written)
            for body, location, written in part.objects
        ]
        for resource in loaded:
            resource.route = route
            if f"{resource.api_version} {resource.kind}" not in BUILTIN.namespaced:
                self._openapi.builtin_was_consulted = True
            if source:
                resource.source = source
                resource.open_annotations()
            resources.add(resource)
        return loaded

    def _configure(self, layer: Layer, gathered: Gathered) -> None:
        own = self._read_tables(layer, "configurations", read_configuration)
        try:
            gathered.tables = merged(gathered.tables, merged(DEFAULT_FIELDS, own) if own else DEFAULT_FIELDS)
        except GitopsError as error:
            raise error.at(layer.place.at("configurations").location()) from None
        if layer.fields.get("crds"):
            from gitops.kustomize.tables.crds import read_crds

            gathered.tables = merged(gathered.tables, self._read_tables(layer, "crds", read_crds))

    def _read_tables(self, layer: Layer, field: str, read: Callable[[File], Configuration]) -> Configuration:
        tables: Configuration = {}
        for index, name in enumerate(layer.fields.get(field, ())):
            try:
                file = layer.folder.read(name)
                if (field, file.content) not in self._parsed:
                    self._parsed[field, file.content] = read(file)
                tables = merged(tables, self._parsed[field, file.content])
            except GitopsError as error:
                raise trace(error, layer.place.at(field, index), "included by") from None
        return tables

    def _plugin_steps(self, visit: Visit, field: str) -> list[Step]:
        if field not in visit.layer.includes:
            return []
        configs = Gathered()
        self._include_all(visit, field, configs)
        return [plugin_step(config, field) for config in configs.resources]

    def _generate(self, visit: Visit, resources: ResourceSet) -> None:
        layer = visit.layer
        steps = chain(
            generator_steps(layer.fields, layer.place, visit.namespace),
            self._plugin_steps(visit, "generators"),
        )
        for step in steps:
            touched = self.apply(layer, step, resources)
            source = visit.source and source_of_step(step, source_below(visit.source, layer.file_name))
            for resource in chain(*touched):
                resource.source = resource.source or source
                resource.route = resource.route or visit.route

    def _transform(self, visit: Visit, gathered: Gathered) -> None:
        layer = visit.layer
        own = transformer_steps(layer.fields, layer.place, gathered.tables)
        self._last_run = None  # a component may have added objects since
        for number, step in enumerate(chain(own, self._plugin_steps(visit, "transformers"))):
            touched = self.apply(layer, step, gathered.resources)
            if visit.source:
                source = source_of_step(step, source_below(visit.source, layer.file_name))
                # Unless every transformer is listed, noting one again changes only what it has touched.
                everything = self._lists_transformers or number == 0
                for resource in gathered.resources if everything else chain(*touched):
                    note_transformer(resource, source)

    def _validate(self, visit: Visit, resources: ResourceSet) -> None:
        """A validator is a transformer that must change nothing but its own label."""
        if steps := self._plugin_steps(visit, "validators"):
            before = _snapshot(resources)
            for step in steps:
                self.apply(visit.layer, step, resources)
                if _snapshot(resources) != before:
                    raise step.place.error("a validator must not change any object")


def _snapshot(resources: ResourceSet) -> list[Any]:
    bodies = []
    for resource in resources:
        body = clone(resource.body)
        labels = {key: value for key, value in resource.texts("labels").items() if key != "validated-by"}
        body["metadata"] |= {"labels": labels, "annotations": resource.texts("annotations")}
        bodies.append(body)
    return bodies
