"""Labels and annotations."""

from gitops.kustomize.resources.resource_set import ResourceSet, by_annotation, by_label
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.kustomize.scalars.values import is_null


def set_pairs(resources: ResourceSet, step: Step, context: Context) -> Progress:
    pairs = step.settings.get("labels") or step.settings.get("annotations")
    if not pairs:
        return
    context.growth.add(pairs, len(resources))
    for resource in resources:
        maps = []
        for holder, key in step.fields.sites(resource, dict):
            if type(holder[key]) is dict:
                maps.append(holder[key])
            elif not is_null(holder[key]):
                raise resource.error(f"the field {key} must be a map")
        for key, value in pairs.items():
            resource.scalars.set_all(maps, key, value)
    resources.drop_indexes(by_label, by_annotation)
    yield step.place, resources
