"""What the `helmCharts` of a kustomization need of Helm."""

from collections.abc import Sequence
from functools import reduce

from gitops.helm.chart import Chart, read_chart
from gitops.helm.program import Helm
from gitops.helm.repositories import Access, Repositories
from gitops.helm.store import Store
from gitops.helm.values import write_values
from gitops.manifest.helm_values import merged
from gitops.manifest.objects import Body
from gitops.manifest.tree import Tree

_SWITCHES = {"includeCRDs": "--include-crds", "skipTests": "--skip-tests", "skipHooks": "--no-hooks"}
_SETTINGS = {"namespace": "--namespace", "nameTemplate": "--name-template", "kubeVersion": "--kube-version"}


class Inflater:
    """`kube_version` and `api_versions` take the place of each chart's own, where they are given."""

    def __init__(self, helm: Helm, kube_version: str, api_versions: Sequence[str]) -> None:
        self._helm = helm
        self._repositories = Repositories(Store())
        given = {"kubeVersion": kube_version, "apiVersions": api_versions}
        self._overrides = {name: value for name, value in given.items() if value}

    def read(self, tree: Tree, path: str) -> Chart:
        return read_chart(tree, path)

    def pull(self, settings: Body) -> Chart:
        version = settings.get("version") or (">0.0.0-0" if settings.get("devel") else "")
        return self._repositories.pull(settings["repo"], settings["name"], version, Access())

    def template(self, chart: Chart, settings: Body, values: list[Body]) -> str:
        settings = settings | self._overrides
        name = settings.get("releaseName", "")
        flags = [flag for field, flag in _SWITCHES.items() if settings.get(field)]
        flags += [f"{flag}={settings[field]}" for field, flag in _SETTINGS.items() if settings.get(field)]
        flags += [f"--api-versions={version}" for version in settings.get("apiVersions", ())]
        flags += [] if name else ["--generate-name"]
        return self._helm.template(chart, name, flags, write_values(reduce(merged, values)))
