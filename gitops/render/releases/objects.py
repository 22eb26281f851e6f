"""From helm's output to the objects that helm-controller would apply."""

import re
from contextlib import suppress

import msgspec

from gitops import kustomize
from gitops.helm.concealing import GENERATED
from gitops.kustomize.loading.documents import check_object, read_objects
from gitops.manifest import schema
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, identify, mapping_at
from gitops.manifest.yaml import read_settings, settle, write_documents
from gitops.render.releases.spec import HELM_GROUP, Kustomize, ReleaseSpec
from gitops.render.units.unit import UnitId
from gitops.source.listed import ListedTree

_SOURCE = re.compile(r"(?m)^---\n# Source: (.*)\n")
_SEPARATOR = re.compile(r"(?m)^---[ \t\r]*(?:#.*)?$")
_CRD_FILE = re.compile(r"[^/]+(?:/charts/[^/]+)*/crds/")
_OUTPUT = "output.yaml"


def objects_of(output: str, spec: ReleaseSpec, release: UnitId) -> list[Body]:
    """The chart's CRDs come first. They get Flux's labels, and pass no post-renderer."""
    definitions: list[Body] = []
    templated: list[Body] = []
    _, *parts = _SOURCE.split(output)
    for file, text in zip(parts[::2], parts[1::2], strict=True):
        (definitions if _CRD_FILE.match(file) else templated).extend(_read(text, file, spec))
    hooks = [body for body in templated if _is_hook(body) and spec.post_render_strategy == "nohooks"]
    templated = [body for body in templated if not hooks or not _is_hook(body)]
    for index, renderer in enumerate(spec.post_renderers):
        try:
            templated = _post_rendered(templated, renderer.kustomize)
        except GitopsError as error:
            raise GitopsError(
                f"postRenderers[{index}]: {error.cause}", subject=error.subject, hint=error.hint
            ) from None
    if common := spec.common_metadata:
        _add(templated, "labels", common.labels)
        _add(templated, "annotations", common.annotations)
    origin = {f"{HELM_GROUP}/name": release.name, f"{HELM_GROUP}/namespace": release.namespace}
    _add([*definitions, *templated], "labels", origin)
    return _placed([*definitions, *templated, *hooks], spec.target_namespace or release.namespace)


def _read(text: str, file: str, spec: ReleaseSpec) -> list[Body]:
    """Flux's post-renderer refuses a repeated key and a missing name. What bypasses it may have either."""
    label = f"the output of {file}"
    try:
        return [settle(body) for body, _ in read_objects(text, label)]
    except GitopsError:
        with suppress(GitopsError):
            bodies = _read_as_helm(text, label)
            if _CRD_FILE.match(file) or (
                spec.post_render_strategy == "nohooks" and all(map(_is_hook, bodies))
            ):
                return bodies
        raise


def _read_as_helm(text: str, label: str) -> list[Body]:
    bodies = list(filter(None, (read_settings(part, label) for part in _SEPARATOR.split(text))))
    for body in bodies:
        metadata = mapping_at(body, "metadata")
        if metadata.get("generateName") and not metadata.get("name"):
            metadata["name"] = f"{metadata['generateName']}{GENERATED}"
        check_object(body, Location(label))
    return bodies


def _is_hook(body: Body) -> bool:
    return "helm.sh/hook" in mapping_at(body, "metadata", "annotations")


def _add(bodies: list[Body], field: str, pairs: dict[str, str]) -> None:
    for body in bodies if pairs else ():
        body["metadata"][field] = mapping_at(body, "metadata", field) | pairs


def _placed(bodies: list[Body], namespace: str) -> list[Body]:
    """Helm asks the cluster which kinds have a namespace. For a kind that is unknown here, its name tells."""
    defined = {
        (spec.get("group"), mapping_at(spec, "names").get("kind")): spec.get("scope") != "Cluster"
        for spec in (
            mapping_at(body, "spec") for body in bodies if body["kind"] == "CustomResourceDefinition"
        )
    }
    for body in bodies:
        group, kind, written, _ = identify(body)
        scope = defined.get((group, kind), schema.served_scope(group, kind)) if not written else False
        if scope or (scope is None and not kind.startswith("Cluster") and not kind.endswith("Class")):
            body["metadata"]["namespace"] = namespace
    return bodies


def _post_rendered(bodies: list[Body], settings: Kustomize) -> list[Body]:
    fields = {
        "resources": [_OUTPUT],
        "patches": msgspec.to_builtins(list(settings.patches)),
        "patchesStrategicMerge": [_json(patch) for patch in settings.patches_strategic_merge],
        "patchesJson6902": [
            {"patch": _json(one.patch), "target": msgspec.to_builtins(one.target)}
            for one in settings.patches_json6902
        ],
        "images": msgspec.to_builtins(list(settings.images)),
    }
    declared = kustomize.Declared(fields, None, lambda _: Location(_OUTPUT))
    tree = ListedTree("")  # all that a post-renderer can read
    tree.put(_OUTPUT, write_documents(bodies).encode())
    return [
        one.body
        for one in kustomize.build(tree, ".", kustomize.Options(order="fifo"), kustomization=declared)
    ]


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
