"""Completing a chart from Git with the charts that it depends on, as Flux does before it packages one."""

import posixpath
import re
from collections.abc import Callable

from gitops.helm.chart import MAX_CHART_DEPTH, Chart, Files, read_chart
from gitops.helm.values import read_values
from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Body, mapping_at
from gitops.manifest.tree import Tree

Pull = Callable[[str, str, str], Chart]  # by repository, name and version


def complete_chart(tree: Tree, path: str, pull: Pull, *, depth: int = 0) -> Chart:
    if depth > MAX_CHART_DEPTH:
        raise GitopsError(f"dependencies form a cycle, or are nested more than {MAX_CHART_DEPTH} deep")
    chart = read_chart(tree, path)
    added: Files = {}
    for name, version, repository in _missing(chart):
        try:
            if repository.startswith("file://") or not repository:
                relative = repository.removeprefix("file://") or f"charts/{name}"
                part = complete_chart(tree, posixpath.join(path, relative), pull, depth=depth + 1)
            else:
                part = pull(repository, name, version).with_files({})
        except GitopsError as error:
            place, subject = (
                error.location or Location(tree.label(f"{path}/Chart.yaml")),
                error.subject or f"dependency {name}",
            )
            raise GitopsError(error.cause, location=place, subject=subject, hint=error.hint) from None
        added |= {f"charts/{part.digest[:16]}/{file}": content for file, content in part.files.items()}
    return chart.with_files(added) if added else chart


def _missing(chart: Chart) -> list[tuple[str, str, str]]:
    """What the lock file pins counts before the ranges that the chart names."""
    present = {
        str(read_values(content, file).get("name"))
        for file, content in chart.files.items()
        if re.fullmatch(r"charts/[^/]+/Chart\.yaml", file)
    }
    archives = [file for file in chart.files if re.fullmatch(r"charts/[^/]+\.tgz", file)]
    declared = (
        _declared(chart, file)
        for file in ("Chart.lock", "requirements.lock", "Chart.yaml", "requirements.yaml")
    )
    wanted = dict.fromkeys(
        (str(entry.get("name")), str(entry.get("version") or ""), str(entry.get("repository") or ""))
        for entry in next(filter(None, declared), [])
    )
    return [
        (name, version, repository)
        for name, version, repository in wanted
        if name not in present
        and not any(re.match(rf"charts/{re.escape(name)}(-v?\d|\.tgz)", file) for file in archives)
    ]


def _declared(chart: Chart, file: str) -> list[Body]:
    entries = read_values(chart.files.get(file, b""), file).get("dependencies")
    return list(map(mapping_at, entries)) if isinstance(entries, list) else []
