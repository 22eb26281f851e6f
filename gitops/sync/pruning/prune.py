"""The last step of a sync: what has left Git, judged against all that is still wanted."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from gitops.cluster.resources import defined_by
from gitops.diff.objects import Pair
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId
from gitops.render.unit import Unit, UnitId
from gitops.sync.planning.survey import Survey
from gitops.sync.pruning.deletion import Deleter, Doomed
from gitops.sync.pruning.verdicts import PruneRules, Verdict
from gitops.sync.report import Action, Change
from gitops.sync.stages import CASCADES, CRD, NAMESPACE, containers_of, kind_id, kind_of
from gitops.sync.state.control import Control
from gitops.sync.state.inventory import Access, Address, Hold
from gitops.sync.targets import Targets


@dataclass
class Pruned:
    changes: dict[UnitId, list[Change]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[UnitId, list[GitopsError]] = field(default_factory=lambda: defaultdict(list))
    held: dict[Address, Hold] = field(default_factory=dict)
    forgotten: list[Address] = field(default_factory=list)
    # Whether every tracked object is wanted by the repository as it is now, or has been dealt with.
    complete: bool = True


class Pruner:
    """Serves one sync, and changes no inventory. Without `deletes`, it says what it would do."""

    def __init__(
        self,
        rules: PruneRules,
        survey: Survey,
        deleter: Deleter,
        targets: Targets,
        control: Control,
        *,
        deletes: bool,
    ) -> None:
        self._rules, self._survey, self._deleter, self._targets = rules, survey, deleter, targets
        self._inventory = rules.inventory
        self._control = control
        self._deletes = deletes
        self._result = Pruned()
        self._verdicts: dict[Address, Verdict] = {}
        self._rights: dict[tuple[Access, Address], bool] = {}

    def prune(self, unclaimed: Iterable[Address], before_deleting: Callable[[], None]) -> Pruned:
        """`unclaimed` are the tracked objects that no unit has applied in this sync."""
        for address in unclaimed:
            self._judge(address)
        doomed = []
        to_inspect = [address for address in self._verdicts if not self._is_still_held(address)]
        for address, seen in self._deleter.inspect(to_inspect).items():
            if isinstance(seen, GitopsError):
                self._fail(address, seen)
            elif isinstance(seen, Doomed):
                doomed += [seen] if self._is_due(seen) else []
            else:
                self._note(address, seen, forget=True)
        if doomed and self._deletes:
            before_deleting()
        errors = self._deleter.delete(doomed) if self._deletes else {}
        for address, _, _, body in doomed:
            if error := errors.get(address):
                self._fail(address, error)
            else:
                pair = Pair(address.id, str(self._inventory.objects[address].unit), body, None)
                change = Change(address.id, Action.DELETED, pair=None if self._deletes else pair)
                self._note(address, change, forget=True)
        return self._result

    def _judge(self, address: Address) -> None:
        entry = self._inventory.objects[address]
        wanters = (want.unit for want in self._survey.wants(address))
        if self._any_counts((unit for unit in wanters if not self._has_disowned(unit, address)), address):
            return
        doubt = self._any_counts(self._survey.unknown.values(), address)
        verdict = self._rules.judge(address, entry, doubt)
        if verdict is None:
            self._result.complete = False
        elif verdict.action in (Action.KEPT, Action.RELEASED):
            self._note(address, Change(address.id, *verdict[:2]), forget=verdict.action is Action.RELEASED)
        else:
            self._verdicts[address] = verdict

    def _has_disowned(self, unit: Unit, address: Address) -> bool:
        return unit.id in self._rules.applied and not self._survey.wants_exactly(unit.id, address)

    def _any_counts(self, units: Iterable[Unit], address: Address) -> UnitId | None:
        """The first unit whose wish keeps the object. A tenant's keeps only what it could write itself."""
        owner = self._inventory.objects[address].unit
        account = self._inventory.units[owner].access.account
        return next(
            (unit.id for unit in units if unit.account in (None, account) or self._may_write(unit, address)),
            None,
        )

    def _may_write(self, unit: Unit, address: Address) -> bool:
        group, kind, namespace, name = address.id
        try:
            access = Access.of(unit)
            if (access, address) not in self._rights:
                target = self._targets.of(access)
                resource = target.client.discovery.find_any(group, kind)
                self._rights[access, address] = (
                    target.cluster == address.cluster
                    and resource is not None
                    and target.client.can("patch", resource, namespace, name)
                )
            return self._rights[access, address]
        except GitopsError:
            return True  # Deleting needs proof.

    def _is_still_held(self, address: Address) -> bool:
        """Saves reading a held object at every sync, where the list of its kind shows that it is there."""
        verdict, hold = self._verdicts[address], self._inventory.held.get(address)
        if hold is None or verdict.action is not Action.HELD or kind_of(address.id) in CASCADES:
            return False
        if hold.uid in self._control.confirmed or hold.uid in self._control.released:
            return False
        with suppress(GitopsError):
            target = self._deleter.target_of(address)
            resource = target.client.discovery.find(
                self._inventory.objects[address].api_version, address.id.kind
            )
            live = resource and target.live.find(resource, address.id)
            if live and live.uid == hold.uid:
                self._hold(address, hold.uid, verdict)
                return True
        return False

    def _is_due(self, doomed: Doomed) -> bool:
        address, uid = doomed.address, doomed.body["metadata"]["uid"]
        verdict, shown = self._verdicts[address], self._inventory.held.get(address)
        if uid in self._control.released:
            self._note(address, Change(address.id, Action.RELEASED, "as was asked"), forget=True)
        elif occupant := self._occupant(address, doomed.body):
            self._note(address, Change(address.id, Action.KEPT, f"deleting it would delete {occupant}"))
        elif verdict.action is Action.DELETED or (
            # A confirmation does not cover a doubt that has arisen since.
            uid in self._control.confirmed and shown and shown.doubtful >= verdict.doubtful
        ):
            return True
        else:
            self._hold(address, uid, verdict)
        return False

    def _occupant(self, address: Address, body: Body) -> ObjectId | None:
        """An object that is to stay, and would go with this Namespace or CRD."""
        if kind_of(address.id) == NAMESPACE:
            container = address.id
        elif kind_of(address.id) == CRD and (kinds := defined_by(body)):
            container = kind_id(body["spec"]["group"], kinds[0].kind)
        else:
            return None
        for unit, manifest in self._survey.wants_inside(address.cluster, container):
            if unit.account is None or self._may_write(unit, Address(address.cluster, manifest.id)):
                return manifest.id
        return self._staying.get(Address(address.cluster, container))

    @cached_property
    def _staying(self) -> dict[Address, ObjectId]:
        """For each namespace and kind, a tracked object in it that is not on its way out."""
        leaving: Set[Address] = {*self._verdicts, *self._result.forgotten}
        return {
            Address(address.cluster, container): address.id
            for address in self._inventory.objects.keys() - leaving
            for container in containers_of(address.id)
        }

    def _hold(self, address: Address, uid: str, verdict: Verdict) -> None:
        self._result.held[address] = Hold(uid, verdict.reason, verdict.doubtful)
        unit, note = str(self._inventory.objects[address].unit), f"held until confirmed, as {verdict.reason}"
        pair = None if self._deletes else Pair(address.id, unit, {"kind": address.id.kind}, None, note=note)
        self._note(address, Change(address.id, Action.HELD, verdict.reason, pair=pair))

    def _fail(self, address: Address, error: GitopsError) -> None:
        failure = GitopsError(f"cannot be pruned: {error.cause}", subject=str(address.id))
        self._result.errors[self._inventory.objects[address].unit].append(failure)
        self._note(address, Change(address.id, Action.FAILED))
        if address in self._inventory.held:
            self._result.held[address] = self._inventory.held[address]

    def _note(self, address: Address, change: Change | None, *, forget: bool = False) -> None:
        if change:
            self._result.changes[self._inventory.objects[address].unit].append(change)
        if forget:
            self._result.forgotten.append(address)
        else:
            self._result.complete = False
