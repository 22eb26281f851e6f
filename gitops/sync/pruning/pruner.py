"""The last step of a sync: what has left Git, judged against all that is still wanted."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from gitops.cluster.resources import defined_by
from gitops.diff.objects import Pair
from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import UnitId
from gitops.sync.applying.stages import CASCADES, CRD, NAMESPACE, containers_of, kind_id, kind_of
from gitops.sync.directives import Directives
from gitops.sync.instance import Instance
from gitops.sync.planning.survey import Want
from gitops.sync.pruning.deletion import Deleter, Doomed
from gitops.sync.pruning.verdicts import PruneRules, Verdict
from gitops.sync.pruning.wishes import Wishes
from gitops.sync.reporting.report import Action, Change
from gitops.sync.state.control import Control
from gitops.sync.state.inventory import OWN_CLUSTER, Address, Entry, Hold, deletion_of
from gitops.sync.targets import FATAL


@dataclass
class Pruned:
    changes: dict[UnitId, list[Change]] = field(default_factory=lambda: defaultdict(list))
    errors: dict[UnitId, list[GitopsError]] = field(default_factory=lambda: defaultdict(list))
    held: dict[Address, Hold] = field(default_factory=dict)
    forgotten: list[Address] = field(default_factory=list)
    amended: dict[Address, Entry] = field(default_factory=dict)


class Pruner:
    """Serves one sync, and changes no inventory. Without `deletes`, it says what it would do."""

    def __init__(
        self, rules: PruneRules, wishes: Wishes, deleter: Deleter, control: Control, *, deletes: bool
    ) -> None:
        self._rules, self._wishes, self._deleter, self._control = rules, wishes, deleter, control
        self._inventory = rules.inventory
        self._deletes = deletes
        self._result = Pruned()
        self._verdicts: dict[Address, Verdict] = {}  # of those that are to be deleted, now or when confirmed
        self._spared: dict[Address, Change] = {}
        self._heirs: dict[UnitId, UnitId] = {}
        self._empty_newcomer = rules.empty_newcomer()

    def prune(self, unclaimed: Iterable[Address], before_deleting: Callable[[], None]) -> Pruned:
        """`unclaimed` are the tracked objects that no unit has applied in this sync."""
        for address in [address for address in unclaimed if not self._is_wanted(address)]:
            self._judge(address)
        self._hold_all_if_foreign()
        found = []
        to_inspect = [address for address in self._verdicts if not self._is_still_held(address)]
        for address, seen in self._deleter.inspect(to_inspect).items():
            if isinstance(seen, GitopsError):
                self._fail(address, seen)
            elif isinstance(seen, Doomed):
                found.append(seen)
            elif seen:
                self._spared[address] = seen
            else:
                self._note(address, None, forget=True)
        doomed = self._without_needed_kubeconfigs([one for one in found if self._is_due(one)])
        for address, change in self._spared.items():
            self._note(address, change, forget=change.action is Action.RELEASED)
        if doomed and self._deletes:
            before_deleting()
        self._delete(doomed)
        return self._result

    def _is_wanted(self, address: Address) -> bool:
        if want := self._wishes.keeping(address):
            self._follow(address, want)
        return want is not None

    def _follow(self, address: Address, want: Want) -> None:
        """Git's last word on deleting an object counts, also where it could not be applied."""
        entry = self._inventory.objects[address]
        deletion = deletion_of(Directives.of(want.manifest.body), address.id)
        if deletion != entry.deletion and (want.unit.id == entry.unit or deletion == "never"):
            self._result.amended[address] = msgspec.structs.replace(entry, deletion=deletion)
        if entry.unit not in self._rules.present and want.unit.id not in self._rules.applied:
            self._heirs[entry.unit] = want.unit.id

    def _judge(self, address: Address) -> None:
        entry = self._inventory.objects[address]
        verdict = self._rules.judge(address, entry, self._wishes.doubt(address))
        if verdict is None:
            return
        verdict = self._rules.temper(address, verdict)
        if verdict.action in (Action.KEPT, Action.RELEASED):
            self._spared[address] = Change(address.id, verdict.action, verdict.reason)
            return
        late = self._heirs.get(entry.unit) or self._wishes.late_successor(address)
        if late and not verdict.doubtful:
            verdict = Verdict(Action.HELD, f"it may be in use until unit {late} is applied", True)
        if (
            verdict.action is Action.DELETED
            and self._empty_newcomer
            and entry.unit not in self._rules.present
        ):
            verdict = Verdict(Action.HELD, f"the build of the new unit {self._empty_newcomer} is empty")
        self._verdicts[address] = verdict

    def _hold_all_if_foreign(self) -> None:
        """Until a person has decided on what another origin left, this one may be a mistake."""
        if foreign := self._verdicts.keys() & self._inventory.foreign.keys():
            held = Verdict(
                Action.HELD, f"the instance was synced from {self._inventory.foreign[min(foreign)]}"
            )
            for address, verdict in self._verdicts.items():
                self._verdicts[address] = held if verdict.action is Action.DELETED else verdict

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
            if live and live.uid == hold.uid and hold.uid not in self._uids_in_use:
                self._hold(address, hold.uid, verdict)
                return True
        return False

    def _is_due(self, doomed: Doomed) -> bool:
        address, uid = doomed.address, doomed.body["metadata"]["uid"]
        container = _as_container(doomed)
        if uid in self._control.released:
            self._note(address, Change(address.id, Action.RELEASED, "as was asked"), forget=True)
        elif uid in self._uids_in_use:
            self._note(address, None, forget=True)  # It is one object, reached by two addresses.
        elif container and (occupant := self._occupant(container)):
            self._note(address, Change(address.id, Action.KEPT, f"deleting it would delete {occupant}"))
        else:
            verdict, shown = self._final_verdict(doomed, container), self._inventory.held.get(address)
            # A confirmation does not cover a doubt that has arisen since.
            confirmed = uid in self._control.confirmed and shown and shown.doubtful >= verdict.doubtful
            if verdict.action is Action.DELETED or confirmed:
                return True
            self._hold(address, uid, verdict)
        return False

    def _final_verdict(self, doomed: Doomed, container: Address | None) -> Verdict:
        """With what only the live object, and the other verdicts, can tell."""
        verdict = self._verdicts[doomed.address]
        contents = self._contents.get(container, []) if container else []
        doubts = (one for one in contents if one in self._verdicts and self._verdicts[one].doubtful)
        if not verdict.doubtful and (doubt := next(doubts, None)):
            return Verdict(Action.HELD, f"it holds {doubt.id}, which a unit may still want", True)
        if verdict.action is not Action.DELETED:
            return verdict
        if spared := [one for one in contents if one in self._spared]:
            # They stay tracked, or the next sync would not know of them.
            self._spared |= {one: self._spared[one]._replace(action=Action.KEPT) for one in spared}
            return Verdict(Action.HELD, f"it holds {spared[0].id}, which is not to be pruned")
        if doomed.borrowed:
            return Verdict(Action.HELD, "its unit's service account has no rights to it any more")
        if isinstance(trackers := self._other_trackers, GitopsError):
            return Verdict(Action.HELD, f"another instance may have applied it too: {trackers}")
        if other := trackers.get(doomed.body["metadata"]["uid"]):
            return Verdict(Action.HELD, f"the instance {other} has applied it too")
        return verdict

    def _occupant(self, container: Address) -> ObjectId | None:
        """An object that is to stay, and would go with this Namespace or CRD."""
        staying = (one.id for one in self._contents.get(container, ()) if not self._is_leaving(one))
        return self._wishes.inside(container) or next(staying, None)

    def _is_leaving(self, address: Address) -> bool:
        return address in self._verdicts or address in self._released

    @cached_property
    def _released(self) -> set[Address]:
        return {address for address, change in self._spared.items() if change.action is Action.RELEASED}

    @cached_property
    def _contents(self) -> dict[Address, list[Address]]:
        """The tracked objects of each namespace and kind."""
        contents = defaultdict(list)
        for address in self._inventory.objects:
            for container in containers_of(address.id):
                contents[Address(address.cluster, container)].append(address)
        return contents

    @cached_property
    def _uids_in_use(self) -> set[str]:
        return {
            entry.uid for address, entry in self._inventory.objects.items() if address not in self._verdicts
        }

    @cached_property
    def _other_trackers(self) -> dict[str, Instance] | GitopsError:
        try:
            return self._deleter.other_trackers()
        except FATAL:
            raise
        except GitopsError as error:
            return error

    def _without_needed_kubeconfigs(self, doomed: list[Doomed]) -> list[Doomed]:
        """Without its kubeconfig, what is left in another cluster could never be deleted."""
        left = self._verdicts.keys() - {one.address for one in doomed} - set(self._result.forgotten)
        sources = (self._inventory.access_to(address).kubeconfig for address in left - self._spared.keys())
        needed = {Address(OWN_CLUSTER, ObjectId("", "Secret", *source[:2])) for source in sources if source}
        for address in needed.intersection(one.address for one in doomed):
            self._note(address, Change(address.id, Action.KEPT, "objects in its cluster await deletion"))
        return [one for one in doomed if one.address not in needed]

    def _delete(self, doomed: list[Doomed]) -> None:
        removed = self._inventory.units.keys() - self._rules.present.keys()
        errors = self._deleter.delete(doomed, awaited=removed) if self._deletes else {}
        for address, _, _, body, _ in doomed:
            if error := errors.get(address):
                self._fail(address, error)
            else:
                pair = Pair(address.id, str(self._inventory.objects[address].unit), body, None)
                change = Change(address.id, Action.DELETED, pair=None if self._deletes else pair)
                self._note(address, change, forget=True)

    def _hold(self, address: Address, uid: str, verdict: Verdict) -> None:
        self._result.held[address] = Hold(uid, verdict.reason, verdict.doubtful)
        unit, note = str(self._inventory.objects[address].unit), f"held until confirmed, as {verdict.reason}"
        pair = None if self._deletes else Pair(address.id, unit, {"kind": address.id.kind}, None, note=note)
        self._note(address, Change(address.id, Action.HELD, verdict.reason, pair=pair))

    def _fail(self, address: Address, error: GitopsError) -> None:
        failure = GitopsError(f"cannot be pruned: {error.cause}", subject=str(address.id), hint=error.hint)
        self._result.errors[self._inventory.objects[address].unit].append(failure)
        self._note(address, Change(address.id, Action.FAILED))
        if hold := self._inventory.held.get(address):
            verdict = self._verdicts[address]
            self._result.held[address] = Hold(hold.uid, verdict.reason, True) if verdict.doubtful else hold

    def _note(self, address: Address, change: Change | None, *, forget: bool = False) -> None:
        if change:
            self._result.changes[self._inventory.objects[address].unit].append(change)
        if forget:
            self._result.forgotten.append(address)


def _as_container(doomed: Doomed) -> Address | None:
    """A Namespace or a CRD, as `containers_of` names it."""
    address, body = doomed.address, doomed.body
    if kind_of(address.id) == CRD and (kinds := defined_by(body)):
        return Address(address.cluster, kind_id(body["spec"]["group"], kinds[0].kind))
    return address if kind_of(address.id) == NAMESPACE else None
