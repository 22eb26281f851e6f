"""The values of whatever runs pods."""

from collections.abc import Iterator
from typing import Any

from gitops.chart.namespace import Home
from gitops.chart.template import Action, Guarded, Repeated, call, literal
from gitops.chart.values import Field, Values, camel, first_free, is_set, mappings
from gitops.manifest.objects import Body, mapping_at

CHECKSUM = "checksum/config"

_REPLICAS = Field("replicas", "count")
_HISTORY = Field("revisionHistoryLimit", "count")
_UPDATE = Field("updateStrategy", "strategy", {})
_BACKOFF = Field("backoffLimit", "count")
_SCHEDULE = [Field("schedule", "string"), Field("suspend", "boolean"), Field("timeZone", "string", "")]

# By group and kind: the path to the pod's template, and the fields of the object's own spec.
WORKLOADS: dict[tuple[str, str], tuple[tuple[str, ...], list[Field]]] = {
    ("apps", "Deployment"): (("spec", "template"), [_REPLICAS, _HISTORY, Field("strategy", "strategy", {})]),
    ("apps", "StatefulSet"): (("spec", "template"), [_REPLICAS, _HISTORY, _UPDATE]),
    ("apps", "DaemonSet"): (("spec", "template"), [_HISTORY, _UPDATE]),
    ("apps", "ReplicaSet"): (("spec", "template"), [_REPLICAS]),
    ("argoproj.io", "Rollout"): (("spec", "template"), [_REPLICAS]),
    ("batch", "Job"): (("spec", "template"), [_BACKOFF]),
    ("batch", "CronJob"): (("spec", "jobTemplate", "spec", "template"), _SCHEDULE),
    ("", "Pod"): ((), []),
}
ROLLING_KINDS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "Rollout"})

_POD = [
    Field("nodeSelector", "stringMap", {}),
    Field("tolerations", "tolerations", []),
    Field("affinity", "affinity", {}),
    Field("topologySpreadConstraints", "objects", []),
    Field("priorityClassName", "string", ""),
    Field("imagePullSecrets", "references", []),
    Field("securityContext", "podSecurityContext", {}, "podSecurityContext"),
]
_CONTAINER = [
    Field("imagePullPolicy", "pullPolicy"),
    Field("resources", "resources", {}),
    Field("securityContext", "containerSecurityContext", {}, "containerSecurityContext"),
]
_ARGS = [Field("args", "stringList", [])]


def config_references(pod: Body) -> Iterator[tuple[str, str]]:
    """The kind and the name of each ConfigMap and Secret that a pod's spec reads."""
    places = mappings(pod.get("volumes"))
    places += [one for volume in places for one in mappings(mapping_at(volume, "projected").get("sources"))]
    for container in _containers(pod):
        places += mappings(container.get("envFrom"))
        places += [mapping_at(variable, "valueFrom") for variable in mappings(container.get("env"))]
    for place in places:
        for key, reference in place.items():
            if type(reference) is dict and key.startswith(("configMap", "secret")):
                name = reference.get("name") or reference.get("secretName")
                yield "Secret" if key.startswith("secret") else "ConfigMap", str(name)


def expose_pod(template: Body, values: Values, home: Home, config_files: list[str]) -> None:
    """A change in the templates `config_files` changes an annotation, and so replaces the pods."""
    pod = mapping_at(template, "spec")
    values.expose(pod, _POD)
    _expose_metadata(template, values, config_files)
    for container in _containers(pod):
        own = values.group(camel(str(container.get("name"))))
        _expose_image(container, own)
        _expose_env(container, own, home)
        own.expose(container, _ARGS)
        if args := own.defaults.get("args"):
            container["args"].value.pipeline += home.filters(str(args), names_objects=True)
        own.expose(container, _CONTAINER)


def _containers(pod: Body) -> list[Body]:
    return mappings(pod.get("containers")) + mappings(pod.get("initContainers"))


def _expose_metadata(template: Body, values: Values, config_files: list[str]) -> None:
    metadata = template.get("metadata") or {}
    if type(metadata) is not dict:
        return
    # The labels of the input win, since selectors rely on them.
    labels = values.add("podLabels", {}, "stringMap")
    _add_entries(metadata, "labels", labels)
    if config_files:
        own = metadata["annotations"] = mapping_at(metadata, "annotations")
        rendered = " ".join(f'(include (print $.Template.BasePath "/{file}") $)' for file in config_files)
        own[first_free([CHECKSUM], own)] = Action(f"print {rendered} | sha256sum | quote")
    own = mapping_at(metadata, "annotations")
    defaults = {key: own.pop(key) for key, value in list(own.items()) if type(value) is str}
    annotations = values.add("podAnnotations", defaults, "stringMap")
    if defaults and not own:
        del metadata["annotations"]
    _add_entries(metadata, "annotations", annotations)
    if not template.get("metadata"):
        template["metadata"] = metadata if config_files else Guarded(f"or {labels} {annotations}", metadata)


def _add_entries(metadata: Body, field: str, read: str) -> None:
    if own := mapping_at(metadata, field):
        others = f"omit (default dict {read}) {' '.join(map(literal, own))}"
        entry = f"{{{{ quote $key }}}}: {{{{ {call('string', '$value')} }}}}"
        own[first_free([""], own)] = Repeated(f"$key, $value := {others}", entry)
    else:
        printed = Action(call("stringMap", read))
        metadata[field] = printed if field in metadata else Guarded(read, printed)


def _expose_image(container: Body, values: Values) -> None:
    image = container.get("image")
    if type(image) is str and image:
        read = values.add("image", _split_image(image), "image")
        container["image"] = Action(call("image", read, values.label("image")))


def _split_image(image: str) -> dict[str, str]:
    """A digest stays with the tag, or setting the tag would leave the old image running."""
    name, at, digest = image.partition("@")
    repository, _, tag = name.rpartition(":")
    if not repository or "/" in tag:
        repository, tag = name, ""
    tag = f"{tag}{at}{digest}" if tag else digest
    joint = "@" if ":" in tag.partition("@")[0] else ":"
    if not repository or f"{repository}{joint}{tag}" != image:
        repository, tag = image, ""
    return {"repository": repository, "tag": tag}


def _expose_env(container: Body, values: Values, home: Home) -> None:
    variables: Any = container.get("env", [])
    if type(variables) is not list:
        return
    group = None
    for index, variable in enumerate(variables):
        if type(variable) is dict and type(text := variable.get("value")) is str:
            group = group or values.group("env")
            name = str(variable.get("name"))
            read = group.add(group.free(camel(name)), text, "scalar")
            moved = home.filters(text, names_objects=True)
            if text and text == home.name and name.upper().endswith("NAMESPACE"):
                moved = f" | replace {literal(literal(text))} (quote $namespace)"
            variable["value"] = Action(call("string", read) + moved)
            variables[index] = Guarded(is_set(read), variable)
    extra = values.add("extraEnv", [], "objects")
    printed = Action(call("valuedList", extra))
    if variables:
        variables.append(Repeated(extra, f"- {{{{ {call('valued', '.')} }}}}"))
    else:
        container["env"] = printed if "env" in container else Guarded(extra, printed)
