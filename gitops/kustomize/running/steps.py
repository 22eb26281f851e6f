"""The steps that the fields of a kustomization stand for, in kustomize's order."""

from collections.abc import Iterator

from gitops.kustomize.running.step import Step
from gitops.kustomize.settings.place import Place
from gitops.kustomize.tables.configuration import Configuration
from gitops.kustomize.tables.field_specs import FieldSpec, FieldTable, read_specs
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body

OWN_LABELS = FieldTable([FieldSpec("metadata/labels", create=True)])


def generator_steps(fields: Body, place: Place, namespace: str) -> Iterator[Step]:
    """`namespace` is for the charts that name none."""
    shared = fields.get("generatorOptions", {})
    for field, kind in (("configMapGenerator", "ConfigMapGenerator"), ("secretGenerator", "SecretGenerator")):
        for entry, where in _entries(fields, place, field):
            envs = entry.get("envs", []) + ([entry["env"]] if entry.get("env") else [])
            yield Step(
                kind, entry | {"envs": envs, "options": _options(entry.get("options", {}), shared)}, where
            )
    for entry, where in _entries(fields, place, "helmCharts"):
        settings = fields.get("helmGlobals", {}) | entry | {"namespace": entry.get("namespace") or namespace}
        yield Step("HelmChartInflationGenerator", settings, where)


def transformer_steps(fields: Body, place: Place, tables: Configuration) -> Iterator[Step]:
    if paths := fields.get("patchesStrategicMerge"):
        yield Step("PatchStrategicMergeTransformer", {"paths": paths}, place.at("patchesStrategicMerge"))
    for entry, where in _entries(fields, place, "patches"):
        yield Step("PatchTransformer", entry, where)
    if name := fields.get("namespace"):
        settings = {"metadata": {"namespace": name}}
        yield Step("NamespaceTransformer", settings, place.at("namespace"), tables["namespace"])
    if prefix := fields.get("namePrefix"):
        yield Step("PrefixTransformer", {"prefix": prefix}, place.at("namePrefix"), tables["namePrefix"])
    if suffix := fields.get("nameSuffix"):
        yield Step("SuffixTransformer", {"suffix": suffix}, place.at("nameSuffix"), tables["nameSuffix"])
    yield from _label_steps(fields, place, tables)
    if pairs := fields.get("commonAnnotations"):
        where = place.at("commonAnnotations")
        yield Step("AnnotationsTransformer", {"annotations": pairs}, where, tables["commonAnnotations"])
    for entry, where in _entries(fields, place, "patchesJson6902"):
        yield Step("PatchJson6902Transformer", entry | {"jsonOp": entry.get("patch", "")}, where)
    for entry, where in _entries(fields, place, "replicas"):
        yield Step("ReplicaCountTransformer", {"replica": entry}, where, tables["replicas"])
    for entry, where in _entries(fields, place, "images", "imageTags"):
        yield Step("ImageTagTransformer", {"imageTag": entry}, where, tables["images"])
    if entries := fields.get("replacements"):
        yield Step("ReplacementTransformer", {"replacements": entries}, place.at("replacements"))


def _entries(fields: Body, place: Place, *names: str) -> list[tuple[Body, Place]]:
    return [
        (entry, place.at(name, index)) for name in names for index, entry in enumerate(fields.get(name, ()))
    ]


def _options(own: Body, shared: Body) -> Body:
    maps = {key: shared.get(key, {}) | own.get(key, {}) for key in ("labels", "annotations")}
    return maps | {key: shared.get(key) or own.get(key) for key in ("disableNameSuffixHash", "immutable")}


def _label_steps(fields: Body, place: Place, tables: Configuration) -> Iterator[Step]:
    for entry, where in _entries(fields, place, "labels"):
        try:
            table = _label_table(entry, tables)
        except GitopsError as error:
            raise error.at(where.location()) from None
        yield Step("LabelTransformer", {"labels": entry.get("pairs", {})}, where, table)
    # With `labels` alone this step sets nothing, but `transformerAnnotations` lists it.
    if fields.get("labels") or fields.get("commonLabels"):
        settings = {"labels": fields.get("commonLabels", {})}
        yield Step("LabelTransformer", settings, place.at("commonLabels"), tables["commonLabels"])


def _label_table(entry: Body, tables: Configuration) -> FieldTable:
    table = FieldTable(read_specs(entry.get("fields", []))).extended(tables["labels"].specs)
    if entry.get("includeSelectors"):
        return table.extended(tables["commonLabels"].specs)
    if entry.get("includeTemplates"):
        table = table.extended(tables["templateLabels"].specs)
    return table.extended(OWN_LABELS.specs)
