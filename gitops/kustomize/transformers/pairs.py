"""Labels and annotations."""

from gitops.kustomize.resources.resource_set import ResourceSet, by_annotation, by_label
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.values import is_null
from gitops.kustomize.tables.field_specs import FieldTable


def label(resources: ResourceSet, step: Step, context: Context) -> Progress:
    if pairs := step.settings.get("labels"):
        context.growth.add(pairs, len(resources))
        set_pairs(resources, pairs, step.fields)
        yield step.place, resources


def annotate(resources: ResourceSet, step: Step, context: Context) -> Progress:
    if pairs := step.settings.get("annotations"):
        context.growth.add(pairs, len(resources))
        set_pairs(resources, pairs, step.fields)
        yield step.place, resources


def set_pairs(resources: ResourceSet, pairs: dict[str, str], fields: FieldTable) -> None:
    for resource in resources:
        maps = []
        for holder, key in fields.sites(resource, dict):
            if type(holder[key]) is dict:
                maps.append(holder[key])
            elif not is_null(holder[key]):
                raise resource.error(f"the field {key} must be a map")
        for key, value in pairs.items():
            resource.scalars.set_all(maps, key, value)
    resources.drop_indexes(by_label, by_annotation)
