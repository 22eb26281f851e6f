"""The working tree against a cluster: the plan that a sync would run."""

from dataclasses import replace
from typing import TYPE_CHECKING

from gitops.cluster.client import Client
from gitops.config.policy import Policy
from gitops.diff.objects import Difference, Pair, differences, not_compared, told_apart
from gitops.manifest.objects import without_hash
from gitops.manifest.redaction import MASK
from gitops.render.discovery.checkout import Checkout
from gitops.render.discovery.selecting import Request, select
from gitops.render.repository import Repository
from gitops.render.supply.inputs import Inputs
from gitops.review.comparison import Comparison
from gitops.sync.conclusion import Scope
from gitops.sync.instance import Instance
from gitops.sync.reconciler import Reconciler
from gitops.sync.renders import Snapshot
from gitops.sync.reporting.report import Action, Outcome, Report
from gitops.sync.rules import Mode, Rules
from gitops.sync.state.inventory import Origin

if TYPE_CHECKING:
    from gitops.render.releases.expansion import Expander

_RULES = Rules(mode=Mode.PREVIEW, allow_masks=True)
_UNSEEN = (Outcome.BLOCKED, Outcome.SUSPENDED, Outcome.WAITING)


def compare_all_with_cluster(
    client: Client,
    instance: Instance,
    checkout: Checkout,
    inputs: Inputs,
    *,
    default_namespace: str | None,
    prune_root: bool,
    policy: Policy,
    expander: "Expander | None" = None,
) -> Comparison:
    repository = Repository(checkout.tree, checkout.path, replace(inputs, reveal=True, as_a_sync=True))
    if repository.root.problem:
        raise repository.root.problem
    scope = Scope(
        repository, repository.root, Origin(Snapshot.of_checkout(checkout).source, repository.root.path)
    )
    reconciler = Reconciler(client, instance, default_namespace=default_namespace)
    rules = replace(_RULES, prune_root=prune_root, required_labels=policy.rules)
    return _with_releases(reconciler.sync_scope(scope, rules), scope, expander)


def compare_unit_with_cluster(
    client: Client,
    instance: Instance,
    checkout: Checkout,
    inputs: Inputs,
    request: Request,
    *,
    recursive: bool,
    policy: Policy,
    expander: "Expander | None" = None,
) -> Comparison:
    repository, unit = select(request, checkout.tree, replace(inputs, reveal=True, as_a_sync=True))
    repository.start_over()
    scope = Scope(repository, unit, Origin("", ""), is_partial=True, recursive=recursive)
    rules = replace(_RULES, required_labels=policy.rules)
    return _with_releases(Reconciler(client, instance).sync_scope(scope, rules), scope, expander)


def _with_releases(report: Report, scope: Scope, expander: "Expander | None") -> Comparison:
    found = _comparison(report)
    if expander is None:
        return found
    from gitops.review.releases import compare_with_live

    more = compare_with_live(expander, scope, report)
    both = told_apart(found.differences + more.differences, ())
    return Comparison(both, found.errors + more.errors, found.warnings + more.warnings)


def _comparison(report: Report) -> Comparison:
    changes = [change for unit in report.units for change in unit.changes]
    unchecked = [(change.pair, change.reason) for change in changes if change.action is Action.UNCHECKED]
    # A generated name's hash was taken over ciphertext here, and over plaintext by the sync.
    uncertain = {pair.id.name for pair, _ in unchecked if pair and without_hash(pair.id.name) != pair.id.name}
    pairs = (change.pair for change in changes if change.pair and change.action is not Action.UNCHECKED)
    found = differences(pairs, uncertain_names=uncertain)
    found += [_as_far_as_known(pair, reason, uncertain) for pair, reason in unchecked if pair]
    found = told_apart(found, (change.id for change in changes))
    position = {unit.name: index for index, unit in enumerate(report.units)}
    errors = [f"{unit.name}: {error}" for unit in report.units for error in unit.errors]
    return Comparison(sorted(found, key=lambda one: position.get(one.unit, 0)), errors, _warnings(report))


def _as_far_as_known(pair: Pair, reason: str, uncertain: set[str]) -> Difference:
    """The changes of an object with placeholders count only if no placeholder has a part in any."""
    for found in differences([pair], uncertain_names=uncertain) if pair.before else ():
        if found.changes and MASK not in str(found.changes):
            return found
    return not_compared(pair, reason)


def _warnings(report: Report) -> list[str]:
    warnings = []
    for unit in report.units:
        warnings += [f"{unit.name}: {warning}" for warning in unit.warnings]
        if unit.outcome in _UNSEEN and not unit.errors:
            warnings.append(f"{unit.name}: not compared: {unit.reason or unit.outcome}")
        warnings += [
            f"{unit.name}: {change.id} has left Git, and is {change.action}: {change.reason}"
            for change in unit.changes
            if change.action in (Action.KEPT, Action.RELEASED)
        ]
    return warnings
