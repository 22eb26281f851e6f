"""The objects of HelmReleases, as Git has them against as a cluster has them."""

from collections.abc import Callable
from dataclasses import replace

from gitops.diff.objects import Pair, differences
from gitops.diff.veil import Veil
from gitops.manifest.errors import Location
from gitops.manifest.objects import Body, Manifest, ObjectId, mapping_at
from gitops.manifest.redaction import Redactor
from gitops.render.pipeline import Rendered
from gitops.render.releases.expansion import Expander
from gitops.render.releases.spec import HELM_GROUP, is_release
from gitops.render.releases.surroundings import LiveSurroundings, placed_id
from gitops.render.steps.variables import plain_secrets
from gitops.render.walk import Outcome, render_tree
from gitops.review.comparison import Comparison
from gitops.sync.conclusion import Scope
from gitops.sync.reporting.report import Report


def compare_with_live(expander: Expander, scope: Scope, report: Report) -> Comparison:
    """The cluster's HelmReleases, values and sources are rendered as Git's are, and the two are compared.

    The installed objects would differ by what the server, `lookup` and chance have added to them.
    """
    repository, cluster = scope.repository, scope.repository.inputs.cluster
    assert cluster
    outcomes = render_tree(repository, scope.top, recursive=scope.recursive)
    changes = [change for unit in report.units for change in unit.changes]
    deleted = [one.id for one in changes if one.id.group == HELM_GROUP and one.pair and not one.pair.after]
    # Where the plan hides old values, which may be former secrets, so must what is made of them.
    guarded = {
        unit.name for unit in report.units for one in unit.changes if one.pair and one.pair.veil.hides_old
    }
    outcomes = [one for one in outcomes if not one.unit.spec.kube_config and not one.unit.spec.suspend]
    renders = [one.rendered for one in outcomes if one.rendered]
    held = [
        (one, placed_id(found, one.unit))
        for one in renders
        for found in one.objects
        if is_release(found.body)
    ]
    held += [(replace(renders[0], secret_values=frozenset()), gone) for gone in deleted if renders]
    live = [found for holder, wanted in held if (found := _live(holder, wanted, cluster))]
    old, new = expander.render_changed(
        expander.prepare(live, LiveSurroundings(repository, outcomes, expander.fetcher)),
        expander.releases(repository, outcomes),
    )
    earlier, later = ({one.unit.id: one for one in side} for side in (old, new))
    comparison = Comparison([], [], [])
    for name in earlier | later:
        before, after = earlier.get(name), later.get(name)
        if after:
            comparison.errors.extend(f"{name}: {error}" for error in after.errors)
            comparison.warnings.extend(f"{name}: {warning}" for warning in after.warnings)
        if before and before.errors:
            # The message may quote values, and which of the cluster's are secret is not known.
            comparison.warnings.append(f"{name}: not compared: the cluster's HelmRelease does not render")
        elif not after or after.rendered:
            hides_old = bool(after and str(after.unit.parent) in guarded)
            comparison.differences.extend(differences(_pairs(str(name), before, after, hides_old=hides_old)))
    # A message can name a source of another unit.
    clean = Redactor(value for one in renders for value in one.secret_values).clean
    return Comparison(
        comparison.differences, list(map(clean, comparison.errors)), list(map(clean, comparison.warnings))
    )


def _live(
    holder: Rendered, wanted: ObjectId, cluster: Callable[[ObjectId], Body | None]
) -> tuple[Rendered, Manifest] | None:
    """A range of versions is narrowed to the one that is installed."""
    if (body := cluster(wanted)) is None:
        return None
    history = mapping_at(body, "status").get("history")
    version = mapping_at(history[0]).get("chartVersion") if isinstance(history, list) and history else None
    if version and (chart := mapping_at(body, "spec", "chart", "spec")):
        is_stamped = chart.get("valuesFiles") or chart.get("valuesFile")  # with the HelmChart's generation
        chart["version"] = str(version).partition("+")[0] if is_stamped else str(version)
    return holder, Manifest(body, Location(f"{wanted} in the cluster"))


def _pairs(name: str, *sides: Outcome | None, hides_old: bool) -> list[Pair]:
    renders = [side.rendered if side else None for side in sides]
    before, after = ({one.id: one.body for one in side.objects} if side else {} for side in renders)
    present = list(filter(None, renders))
    secrets = Redactor(value for one in present for value in one.secret_values | plain_secrets(one.objects))
    veil = Veil(secrets, hides_old)
    return [Pair(key, secrets.clean(name), before.get(key), after.get(key), veil) for key in before | after]
