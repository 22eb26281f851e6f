"""A whole build."""

from gitops.kustomize.loading.declared import Declared
from gitops.kustomize.loading.documents import check_object
from gitops.kustomize.loading.folder import Folder
from gitops.kustomize.loading.plan import Layer, Planner
from gitops.kustomize.options import Options
from gitops.kustomize.references.names import follow_renames
from gitops.kustomize.resources.resource import Resource, Source, text_or_empty
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.assembly import Assembler, Gathered, Visit
from gitops.kustomize.running.ordering import in_output_order
from gitops.kustomize.running.provenance import MANAGED_BY, finish_annotations
from gitops.kustomize.running.step import Step
from gitops.kustomize.running.steps import OWN_LABELS
from gitops.kustomize.scalars.values import is_null, is_scalar, text_of
from gitops.kustomize.settings.place import Place
from gitops.kustomize.settings.shape_check import conform
from gitops.kustomize.settings.shapes import KUSTOMIZATION
from gitops.manifest.objects import Manifest
from gitops.manifest.tree import Tree
from gitops.manifest.yaml import settle

_DEFAULTS = Options()


def build(
    tree: Tree, path: str, options: Options = _DEFAULTS, *, kustomization: Declared | None = None
) -> list[Manifest]:
    """The objects that `kustomize build` gives for a folder of `tree`, or for a URL, in its order.

    `kustomization` stands in for the folder's own file, which then need not exist.
    """
    if kustomization:
        fields = conform(kustomization.fields, KUSTOMIZATION, Place(kustomization.locate))
        kustomization = kustomization._replace(fields=fields)
    top = Planner(options.set_aside).top(
        Folder(tree, path, options.restrict_loads, options.remote, options.unseal, options.charts),
        kustomization,
    )
    wanted = top.fields.get("buildMetadata", [])

    assembler = Assembler(options, lists_transformers="transformerAnnotations" in wanted)
    gathered = assembler.assemble(Visit(top, Source() if wanted else None), Gathered())
    resources = gathered.resources
    assembler.apply(top, Step("HashTransformer", {}, top.place), resources)
    assembler.report(
        "name references", top.place, follow_renames(resources, gathered.tables["nameReference"])
    )
    for place, changed in gathered.variables.expand(
        resources, gathered.tables["varReference"], assembler.growth, options.vet_copy
    ):
        assembler.report("vars", place, changed)
    _drop_local_config(resources)
    if "managedByLabel" in wanted:
        step = Step("LabelTransformer", {"labels": MANAGED_BY}, top.place.at("buildMetadata"), OWN_LABELS)
        assembler.apply(top, step, resources)
    return [_finished(resource, wanted, options) for resource in _ordered(resources, top, options)]


def _drop_local_config(resources: ResourceSet) -> None:
    for resource in list(resources):
        if not resource.kind or not resource.name:
            check_object(resource.body, resource.origin)
        annotations = resource.metadata_map("annotations")
        if text_or_empty(annotations.get("config.kubernetes.io/local-config", "false")) != "false":
            resources.remove(resource)
    resources.require_unique()


def _ordered(resources: ResourceSet, top: Layer, options: Options) -> list[Resource]:
    sort_options = top.fields.get("sortOptions", {"order": options.order})
    return in_output_order(resources, sort_options, top.place.at("sortOptions"))


def _finished(resource: Resource, wanted: list[str], options: Options) -> Manifest:
    resource.scalars.refuse_misfits(resource.body)
    finish_annotations(resource, wanted)
    labels = resource.metadata_map("labels") if options.labels_as_text else {}
    for key, value in labels.items():
        if type(value) is not str and is_scalar(value) and not is_null(value):
            labels[key] = text_of(value)
    settle(resource.body)
    del resource.scalars  # They hold whole files, and a caller may keep the object for long.
    return resource
