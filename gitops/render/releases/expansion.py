"""The step after the units are rendered: each HelmRelease becomes an outcome of its own."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import msgspec

from gitops.helm.program import Helm
from gitops.helm.repositories import Repositories
from gitops.helm.store import Store
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, mapping_at
from gitops.manifest.redaction import Redactor
from gitops.render.fetching.fetcher import Fetcher
from gitops.render.pipeline import Rendered
from gitops.render.releases.charts import Charts
from gitops.render.releases.recipe import Recipe, prepare
from gitops.render.releases.renderer import Renderer, Secrets
from gitops.render.releases.spec import is_release
from gitops.render.releases.surroundings import Surroundings, placed_id
from gitops.render.repository import Repository
from gitops.render.steps.variables import plain_secrets
from gitops.render.units.spec import KeyRef, KubeConfig
from gitops.render.units.unit import Unit, UnitId
from gitops.render.walk import Outcome

# More than there are processors, since a thread may be waiting for a download.
_THREADS = 6 + (os.cpu_count() or 1)


class Release(NamedTuple):
    """`unit` stands for the release where units are listed. `recipe` is an error if none could be made."""

    unit: Unit
    recipe: Recipe | GitopsError

    def is_like(self, other: "Release") -> bool:
        if isinstance(self.recipe, Recipe) and isinstance(other.recipe, Recipe):
            return self.recipe.key == other.recipe.key
        specs = [one.unit.manifest and one.unit.manifest.body.get("spec") for one in (self, other)]
        errors = [one.recipe.cause if isinstance(one.recipe, GitopsError) else None for one in (self, other)]
        return errors[0] == errors[1] and specs[0] == specs[1]


class Expander:
    def __init__(self, helm: Helm, kube_version: str, api_versions: Sequence[str]) -> None:
        flags = [f"--kube-version={kube_version}"] if kube_version else []
        store = Store()
        self.fetcher = Fetcher()
        self._repositories = Repositories(store)
        self._renderer = Renderer(helm, store, flags + [f"--api-versions={one}" for one in api_versions])

    def expand(self, repository: Repository, outcomes: list[Outcome]) -> list[Outcome]:
        """`outcomes`, each followed by those of the releases that it declares."""
        below: dict[UnitId | None, list[Outcome]] = {}
        secrets: Secrets = "shown" if repository.inputs.reveal else "masked"
        for outcome in self.render(self.releases(repository, outcomes), secrets):
            below.setdefault(outcome.unit.parent, []).append(outcome)
        return [one for outcome in outcomes for one in (outcome, *below.get(outcome.unit.id, ()))]

    def releases(self, repository: Repository, outcomes: list[Outcome]) -> list[Release]:
        """This runs no helm, and fetches only what charts in Git need."""
        declared = (
            (rendered, manifest)
            for rendered in filter(None, (outcome.rendered for outcome in outcomes))
            for manifest in rendered.objects
            if is_release(manifest.body)
        )
        return self.prepare(declared, Surroundings(repository, outcomes, self.fetcher))

    def prepare(
        self, declared: Iterable[tuple[Rendered, Manifest]], surroundings: Surroundings
    ) -> list[Release]:
        charts = Charts(surroundings, self._repositories)
        secrets: dict[UnitId, Redactor] = {}
        releases: dict[UnitId, Release] = {}
        for rendered, manifest in declared:
            holder, unit = rendered.unit, _as_unit(rendered, manifest)
            if holder.id not in secrets:
                # A diff also hides what a replacement has copied out of a plain Secret.
                copied = plain_secrets(rendered.objects) if surroundings.repository.inputs.reveal else set()
                secrets[holder.id] = Redactor(rendered.secret_values | copied)
            try:
                release = Release(unit, prepare(manifest, holder, secrets[holder.id], surroundings, charts))
            except GitopsError as error:
                release = Release(unit, error)
            releases.setdefault(unit.id, release)
        return list(releases.values())

    def render(self, releases: list[Release], secrets: Secrets) -> list[Outcome]:
        """Side by side. A broken release does not stop the others."""
        pool = ThreadPoolExecutor(_THREADS, "release")
        try:
            return list(pool.map(lambda release: self._outcome(release, secrets), releases))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def render_changed(self, old: list[Release], new: list[Release]) -> tuple[list[Outcome], list[Outcome]]:
        """Both sides of the releases that differ. One that is broken as it was before only warns."""
        earlier = {release.unit.id: release for release in old}
        alike = {
            one.unit.id: one for one in new if one.unit.id in earlier and one.is_like(earlier[one.unit.id])
        }
        old, new = ([one for one in side if one.unit.id not in alike] for side in (old, new))
        outcomes = self.render(old + new, "named")
        broken = (
            _failure(unit, recipe) for unit, recipe in alike.values() if isinstance(recipe, GitopsError)
        )
        noted = [Outcome(one.unit, None, [], [f"not compared: {one.errors[0]}"]) for one in broken]
        return outcomes[: len(old)], outcomes[len(old) :] + noted

    def _outcome(self, release: Release, secrets: Secrets) -> Outcome:
        unit, recipe = release
        if isinstance(recipe, GitopsError):
            return _failure(unit, recipe)
        try:
            bodies, hidden = self._renderer.render(recipe, secrets)
        except GitopsError as error:
            return _failure(unit, error)
        assert unit.origin
        objects = [Manifest(body, unit.origin) for body in bodies]
        rendered = Rendered(unit, objects, [], frozenset(), unit.secret_values | hidden, recipe.warnings, {})
        return Outcome(unit, rendered, [], list(recipe.warnings))


def _failure(unit: Unit, error: GitopsError) -> Outcome:
    """At the release's own place."""
    parts = (error.location if error.location != unit.origin else None, error.subject, error.cause)
    own = GitopsError(": ".join(map(str, filter(None, parts))), location=unit.origin, hint=error.hint)
    return Outcome(unit, None, [Redactor(unit.secret_values).clean_error(own)], [])


def _as_unit(holder: Rendered, manifest: Manifest) -> Unit:
    """Its name has capitals, which no Kustomization's can. Several clusters may each have one of a name."""
    unit, (_, kind, namespace, name) = holder.unit, placed_id(manifest, holder.unit)
    spec = unit.spec
    place = f"@{unit.id.namespace}.{unit.id.name}" if spec.kube_config else ""
    if target := mapping_at(manifest.body, "spec", "kubeConfig"):
        spec = msgspec.structs.replace(spec, kube_config=KubeConfig(KeyRef(str(target))))
    return replace(
        unit,
        id=UnitId(namespace, f"{kind}.{name}{place}"),
        spec=spec,
        ancestors=(*unit.ancestors, unit.id),
        manifest=manifest,
        text=b"",
        secret_values=holder.secret_values,
    )
