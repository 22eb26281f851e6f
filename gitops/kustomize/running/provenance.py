"""The annotations and the label that `buildMetadata` asks for, and the removal of kustomize's own notes."""

import posixpath
from collections.abc import Collection
from functools import lru_cache

from gitops.kustomize.loading.remote_url import RemoteFolder
from gitops.kustomize.resources.resource import Resource, Source
from gitops.kustomize.running.step import Step
from gitops.manifest.yaml import write_documents

MANAGED_BY = {"app.kubernetes.io/managed-by": "kustomize-v5.8.1"}

_ORIGIN = "config.kubernetes.io/origin"
_TRANSFORMATIONS = "alpha.config.kubernetes.io/transformations"
_INTERNAL = (
    *("previousKinds", "previousNames", "previousNamespaces", "prefixes", "suffixes", "refBy"),
    *("allowNameChange", "allowKindChange", "generatorBehavior", "needsHashSuffix", "helm-generated"),
    *("path", "index", "seqindent", "id", "annotations-migration-resource-id"),
)
_NEVER_PRINTED = frozenset(
    {_ORIGIN, _TRANSFORMATIONS, "config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"}
    | {f"internal.config.kubernetes.io/{name}" for name in _INTERNAL}
)


def source_of_step(step: Step, kustomization: Source) -> Source:
    """The source of what a step makes or changes."""
    if (plugin := step.plugin) and plugin.source:
        return plugin.source._replace(maker=("builtin", step.kind, plugin.name, plugin.namespace))
    return kustomization._replace(maker=("builtin", step.kind))


def source_below(source: Source, name: str, remote: RemoteFolder | None = None) -> Source:
    """The source of an entry in the kustomization of the folder `source`."""
    if remote:
        # For the root of a repository, kustomize prints the name that it gives a clone before making it.
        path = "notCloned" if remote.path == "." else remote.path
        return Source(path, remote.repository, remote.ref or "")
    return source._replace(path=posixpath.normpath(f"{source.path}/{name}" if source.path else name))


def note_transformer(resource: Resource, source: Source) -> None:
    """kustomize rewrites the annotations to do this, which makes them text, shared with no other field."""
    resource.body["metadata"]["annotations"] = resource.texts("annotations")
    if resource.source is None:  # a patch has replaced its annotations
        resource.source = source
    else:
        resource.transformations += (source,)


def finish_annotations(resource: Resource, wanted: Collection[str]) -> None:
    """Leave the annotations as kustomize prints them: all text, and with provenance only where `wanted`."""
    if "annotations" not in resource.body["metadata"] and not wanted:
        return
    annotations = resource.texts("annotations")
    for key in _NEVER_PRINTED.intersection(annotations):
        del annotations[key]
    if "originAnnotations" in wanted and resource.source:
        annotations[_ORIGIN] = "".join(_lines(resource.source))
    if "transformerAnnotations" in wanted and resource.transformations:
        annotations[_TRANSFORMATIONS] = "".join(
            "- " + "  ".join(_lines(one)) for one in resource.transformations
        )
    resource.set_texts("annotations", annotations)


@lru_cache(maxsize=1024)
def _lines(source: Source) -> list[str]:
    """The source as YAML, whose keys are not in the sorted order that our writer gives."""
    place = [("repo", source.repo), ("ref", source.ref)]
    place.insert(2 if source.maker else 0, ("configuredIn" if source.maker else "path", source.path))
    lines = [write_documents([{key: value}]) for key, value in place if value]
    if source.maker:
        maker = zip(("apiVersion", "kind", "name", "namespace"), source.maker, strict=False)
        lines += [
            "configuredBy:\n",
            *("  " + write_documents([{key: value}]) for key, value in maker if value),
        ]
    return lines
