"""Generated objects, and how they join or take the place of those that exist."""

from binascii import b2a_base64

from gitops.kustomize.generators.key_values import read_pairs
from gitops.kustomize.resources.resource import Resource, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body

_BASE64_LINE = 70


def config_map(resources: ResourceSet, step: Step, context: Context) -> Progress:
    content: Body = {}
    for key, value in read_pairs(step.settings, step.place, context.folder._replace(unseal=None)).items():
        try:
            field, text = "data", value.decode()
        except UnicodeDecodeError:
            field, text = "binaryData", _base64(value)
        content.setdefault(field, {})[key] = text
    yield step.place, [_absorb(resources, _generated("ConfigMap", content, step), step)]


def secret(resources: ResourceSet, step: Step, context: Context) -> Progress:
    pairs = read_pairs(step.settings, step.place, context.folder)
    data = {key: _base64(value) for key, value in pairs.items()}
    content = {"type": step.settings.get("type") or "Opaque", "data": data}
    yield step.place, [_absorb(resources, _generated("Secret", content, step), step)]


def cloud_service_account(resources: ResourceSet, step: Step, context: Context) -> Progress:
    """A ServiceAccount that acts as one of Google Cloud's."""
    if step.settings.get("cloud") != "gke":
        raise GitopsError("cloud must be gke")
    account = step.settings.get("serviceAccount", {})
    address = f"{account.get('name', '')}@{account.get('projectId', '')}.iam.gserviceaccount.com"
    metadata = {key: value for key, value in step.settings.get("kubernetesService", {}).items() if value}
    metadata["annotations"] = {"iam.gke.io/gcp-service-account": address}
    body = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}
    yield step.place, [_absorb(resources, Resource(body, step.place), step)]


def _base64(value: bytes) -> str:
    text = b2a_base64(value, newline=False).decode()
    if len(text) < _BASE64_LINE:
        return text
    return "".join(f"{text[start : start + _BASE64_LINE]}\n" for start in range(0, len(text), _BASE64_LINE))


def _generated(kind: str, content: Body, step: Step) -> Resource:
    settings, options = step.settings, step.settings.get("options", {})
    metadata: Body = {"annotations": dict(options.get("annotations", {}))}
    for key in ("name", "namespace"):
        if value := settings.get(key) or settings.get("metadata", {}).get(key):
            metadata[key] = value
    if "name" not in metadata:
        raise GitopsError(f"a generated {kind} needs a name")
    if options.get("labels"):
        metadata["labels"] = dict(options["labels"])
    if options.get("immutable"):
        content["immutable"] = True
    resource = Resource({"apiVersion": "v1", "kind": kind, "metadata": metadata, **content}, step.place)
    resource.needs_hash = not options.get("disableNameSuffixHash")
    return resource


def _absorb(resources: ResourceSet, new: Resource, step: Step) -> Resource:
    """Add `new`, or fold it into the object that has or had its name. Returns the one that is in the set."""
    behavior = step.settings.get("behavior")
    existing = resources.known_as(new.api_version, new.current)
    if behavior not in ("merge", "replace"):
        if existing:
            cause = f"this name is already taken by the object at {existing[0].origin}"
            raise new.error(cause, hint="set `behavior` to merge or replace")
        resources.add(new)
        return new
    if not existing:
        hint = resources.nearest_name(new.name)
        raise new.error(f"there is no such object to {behavior}", hint=hint)
    if len(existing) > 1:
        raise new.error(f"both {existing[0]} and {existing[1]} have had this name")
    _overlay(existing[0], new, merge=behavior == "merge")
    resources.changed(existing[0])
    return existing[0]


def _overlay(old: Resource, new: Resource, *, merge: bool) -> None:
    metadata = new.body["metadata"]
    metadata["name"] = old.name
    metadata.pop("namespace", None)
    if old.namespace:
        metadata["namespace"] = old.namespace
    metadata["annotations"] = old.texts("annotations") | new.texts("annotations")
    new.set_texts("labels", old.texts("labels") | new.texts("labels"))
    if merge:
        for field in ("data", "binaryData"):
            kept = old.body[field] if type(old.body.get(field)) is dict else {}
            if pairs := {key: text_or_empty(value) for key, value in kept.items()} | new.body.pop(field, {}):
                new.body[field] = pairs
    else:
        old.declared_at, old.source = new.declared_at, None
    old.body, old.scalars = new.body, new.scalars
    old.needs_hash = old.needs_hash and new.needs_hash
