"""The built-in plugins: what runs each, and the steps that `generators` and `transformers` configure."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.settings import shapes
from gitops.kustomize.settings.place import place_at
from gitops.kustomize.settings.shape_check import Record, conform
from gitops.kustomize.tables.field_specs import FieldTable, read_specs
from gitops.manifest.errors import did_you_mean
from gitops.manifest.objects import clone
from gitops.manifest.yaml import settle

Function = Callable[[ResourceSet, Step, Context], Progress]


class _Plugin(NamedTuple):
    """`function` is `module:name` below `gitops.kustomize`. It is imported at its first use."""

    function: str
    shape: Record


_AIMED = Record(fieldSpecs=shapes.FIELD_SPECS)
_RENAMER = _Plugin("transformers.names:rename", _AIMED.plus(prefix=str, suffix=str))

_GENERATORS = {
    "ConfigMapGenerator": _Plugin(
        "generators.objects:config_map", shapes.CONFIG_MAP.plus(metadata=shapes.METADATA)
    ),
    "SecretGenerator": _Plugin("generators.objects:secret", shapes.SECRET.plus(metadata=shapes.METADATA)),
    "HelmChartInflationGenerator": _Plugin(
        "generators.helm_charts:inflate", shapes.HELM_CHART.plus(**shapes.HELM_GLOBALS.fields)
    ),
    "IAMPolicyGenerator": _Plugin(
        "generators.objects:cloud_service_account",
        Record(
            cloud=str,
            kubernetesService=Record(name=str, namespace=str),
            serviceAccount=Record(name=str, projectId=str),
        ),
    ),
}
_TRANSFORMERS = {
    "AnnotationsTransformer": _Plugin("transformers.pairs:set_pairs", _AIMED.plus(annotations=dict)),
    "LabelTransformer": _Plugin("transformers.pairs:set_pairs", _AIMED.plus(labels=dict)),
    "HashTransformer": _Plugin("transformers.hashes:append_hashes", Record()),
    "ImageTagTransformer": _Plugin("transformers.images:set_image", _AIMED.plus(imageTag=shapes.IMAGE)),
    "NamespaceTransformer": _Plugin(
        "transformers.namespace:set_namespace",
        _AIMED.plus(metadata=shapes.METADATA, unsetOnly=bool, setRoleBindingSubjects=str),
    ),
    "PatchTransformer": _Plugin("transformers.patches:patch", shapes.PATCH),
    "PatchJson6902Transformer": _Plugin(
        "transformers.patches:patch_json", Record(path=str, jsonOp=str, target=shapes.SELECTOR)
    ),
    "PatchStrategicMergeTransformer": _Plugin(
        "transformers.patches:patch_merge", Record(paths=[str], patches=str)
    ),
    "PrefixTransformer": _RENAMER._replace(shape=_AIMED.plus(prefix=str)),
    "SuffixTransformer": _RENAMER._replace(shape=_AIMED.plus(suffix=str)),
    "PrefixSuffixTransformer": _RENAMER,
    "ReplacementTransformer": _Plugin(
        "transformers.replacements:replace", Record(replacements=shapes.REPLACEMENTS)
    ),
    "ReplicaCountTransformer": _Plugin(
        "transformers.replicas:set_replicas", _AIMED.plus(replica=shapes.REPLICA)
    ),
    "ValueAddTransformer": _Plugin(
        "transformers.value_add:add_value", shapes.VALUE_TARGETS.plus(value=str, targetFilePath=str)
    ),
}
_PLUGINS = _GENERATORS | _TRANSFORMERS


@cache
def function_of(kind: str) -> Function:
    module, _, name = _PLUGINS[kind].function.partition(":")
    function: Function = getattr(import_module(f"gitops.kustomize.{module}"), name)
    return function


def plugin_step(config: Resource, field: str) -> Step:
    """The step for an object that `field` lists: generators, transformers or validators."""
    known = _GENERATORS if field == "generators" else _TRANSFORMERS
    if config.api_version != "builtin":
        raise config.error(
            "exec, container and Go plugins are refused: a repository never runs code in this process",
            hint="use a plugin with `apiVersion: builtin`, or commit the plugin's output",
        )
    if config.kind not in known:
        raise config.error(
            f"there is no such kind among the built-in {field}", hint=did_you_mean(config.kind, known)
        )
    place = place_at(config.origin)
    body = settle(clone(config.body))
    settings = conform(body, known[config.kind].shape, place, skip_unknown=True, any_scalar_is_text=True)
    if known[config.kind].function == _RENAMER.function and "fieldSpecs" not in settings:
        raise config.error("fieldSpecs is missing", hint="to change names, list `path: metadata/name`")
    return Step(config.kind, settings, place, FieldTable(read_specs(settings.get("fieldSpecs", []))), config)
