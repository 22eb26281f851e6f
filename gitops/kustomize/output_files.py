"""The file names that `kustomize build -o FOLDER` gives to objects."""

from collections.abc import Sequence

from gitops.kustomize.resources.resource import CLUSTER, Resource
from gitops.kustomize.tables.field_specs import type_of
from gitops.manifest.objects import Manifest


def file_names(manifests: Sequence[Manifest]) -> dict[str, Manifest]:
    """Each object by its file name, which starts with its namespace if the build has several."""
    resources = [Resource(manifest.body, manifest.origin) for manifest in manifests]
    several = len({resource.current.scope for resource in resources} - {CLUSTER}) > 1
    files: dict[str, Manifest] = {}
    for resource in resources:
        scope = resource.current.scope if several and resource.current.scope != CLUSTER else ""
        parts = (scope, *type_of(resource.api_version, resource.kind), resource.name)
        name = "_".join(filter(None, parts)).lower() + ".yaml"
        if "/" in name or "\0" in name:
            raise resource.error("this object's name cannot be part of a file name")
        if name in files:
            raise resource.error(
                f"its file {name} would overwrite that of the object at {files[name].origin}"
            )
        files[name] = resource
    return files
