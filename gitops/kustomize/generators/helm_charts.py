"""The generator behind `helmCharts`. A chart that has to be pulled is not written into the tree."""

import posixpath
from typing import Any

from gitops.kustomize.loading.documents import load_objects
from gitops.kustomize.loading.folder import Folder
from gitops.kustomize.options import Charts
from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.resources.resource_set import ResourceSet
from gitops.kustomize.running.step import Context, Progress, Step
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body
from gitops.manifest.yaml import Spelt, read_documents, read_settings, settle

_MERGES = ("override", "merge", "replace")


def inflate(resources: ResourceSet, step: Step, context: Context) -> Progress:
    settings, folder = step.settings, context.folder
    if (charts := folder.charts) is None:
        hint = "use `gitops kustomize --enable-helm`; in a Flux Kustomization, use a HelmRelease"
        raise GitopsError("Helm charts are not enabled", hint=hint)
    if not settings.get("name"):
        raise GitopsError("the chart needs a name")
    chart = _chart(settings, folder, charts)
    further = [_values(*folder.read(name)) for name in settings.get("additionalValuesFiles", ())]
    output = charts.template(chart, settings, [_first_values(settings, folder, chart.files), *further])
    made = [
        Resource(body, step.place, context.schema, written=written)
        for body, _, written in load_objects(output, "the output of helm")
    ]
    for resource in made:
        resource.from_helm = True
        resource.open_annotations()
        resources.add(resource)
    yield step.place, made


def _chart(settings: Body, folder: Folder, charts: Charts) -> Any:
    name, home = settings["name"], settings.get("chartHome") or "charts"
    if settings.get("repo") and settings.get("version"):
        home = posixpath.join(home, f"{name}-{settings['version']}")
    entry = folder.find(path := posixpath.join(home, name))
    if entry and entry.is_folder:
        if not settings.get("valuesFile"):
            folder.allow(entry, path)  # kustomize reads the chart's values.yaml under the usual rule
        return charts.read(folder.tree, entry.path)
    if not settings.get("repo"):
        raise GitopsError(f"there is no chart at {path}, and no repo to pull it from")
    return charts.pull(settings)


def _first_values(settings: Body, folder: Folder, chart: dict[str, bytes]) -> Body:
    inline, how = settings.get("valuesInline") or {}, settings.get("valuesMerge") or "override"
    if how not in _MERGES:
        raise GitopsError(f"valuesMerge must be one of {', '.join(_MERGES)}")
    if not isinstance(inline, dict):
        raise GitopsError("valuesInline must be a map")
    if inline and how == "replace":
        return inline
    named = settings.get("valuesFile")
    content, label = folder.read(named) if named else (chart.get("values.yaml", b""), "values.yaml")
    if not inline:
        return _values(content, label)
    # To merge, kustomize reads the file in the dialect of resources.
    documents = read_documents(content, label, keep_spelling=True)
    written = _mapping(next((value for value, _ in documents), None), label)
    if how == "override":
        return _merged(settle(_without_blanks(written)), inline)
    return _merged(inline, settle(written))


def _without_blanks(values: Body) -> Body:
    """The merge drops a key with nothing after it, and keeps one that spells out its null."""
    return {
        key: _without_blanks(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if not (isinstance(value, Spelt) and not value.text)
    }


def _values(content: bytes, label: str) -> Body:
    return _mapping(read_settings(content, label), label)


def _mapping(value: Any, label: str) -> Body:
    if not isinstance(value, dict | None):
        raise GitopsError("values must be a map", location=Location(label))
    return value or {}


def _merged(base: Body, over: Body) -> Body:
    """A null in `over` drops the key, so that the chart's default holds again."""
    result = dict(base)
    for key, value in over.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = _merged(base[key] if isinstance(base.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result
