"""Which renamed object a reference means, found by lookup however many objects once shared the name."""

from collections.abc import Iterable
from typing import NamedTuple

from gitops.kustomize.resources.resource import CLUSTER, Resource
from gitops.kustomize.tables.field_specs import Type, type_of

Affixes = tuple[str, ...]


class Wanted(NamedTuple):
    """A former name, the types that its bearer must have had, and the namespace if one is given."""

    name: str
    types: tuple[Type, ...]
    namespace: str | None = None


class _Pool:
    """The objects that fit a reference. Among several, the referrer's prefixes and suffixes decide."""

    def __init__(self, members: list[Resource]) -> None:
        self._members = members
        self._chosen: dict[tuple[Affixes, Affixes], list[Resource]] = {}
        self._by_last: dict[tuple[str, Affixes], list[Resource]] = {}
        for member in members if len(members) > 1 else ():
            self._by_last.setdefault(("prefix", member.prefixes[-1:]), []).append(member)
            self._by_last.setdefault(("suffix", member.suffixes[-1:]), []).append(member)

    def closest(self, prefixes: Affixes, suffixes: Affixes) -> list[Resource]:
        """None, one, or two that differ; objects that would give the same reference count as one."""
        if len(self._members) < 2:
            return self._members
        if (prefixes, suffixes) not in self._chosen:
            near = [
                member
                for member in min(
                    self._ending_in("prefix", prefixes), self._ending_in("suffix", suffixes), key=len
                )
                if _end_alike(member.prefixes, prefixes) and _end_alike(member.suffixes, suffixes)
            ]
            if len(near) > 1:
                shape = (not prefixes, not suffixes)
                near = [member for member in near if (not member.prefixes, not member.suffixes) == shape]
            other = [member for member in near if member.name != near[0].name]
            other = other or [member for member in near if member.namespace != near[0].namespace]
            self._chosen[prefixes, suffixes] = near[:1] + other[:1]
        return self._chosen[prefixes, suffixes]

    def _ending_in(self, side: str, affixes: Affixes) -> list[Resource]:
        if not affixes:
            return self._members
        return self._by_last.get((side, affixes[-1:]), []) + self._by_last.get((side, ()), [])


class Referents:
    def __init__(self, resources: Iterable[Resource]) -> None:
        # By former name, then by ("now", present scope), by ("first", original scope), and all under None.
        self._by_name: dict[str, dict[tuple[str, str] | None, list[Resource]]] = {}
        # For each original scope, the scopes that its objects are in now; and the same for the objects that
        # state a namespace, since only those are within reach in the namespace of a RoleBinding's subject.
        self._moves: dict[str, set[str]] = {}
        self._stated_moves: dict[str, set[str]] = {}
        self._pools: dict[tuple[Wanted, tuple[str, ...]], _Pool] = {}
        self._reach: dict[Resource, tuple[str, ...]] = {}
        for resource in resources:
            now, first = resource.current.scope, resource.original.scope
            self._moves.setdefault(first, set()).add(now)
            if resource.namespace:
                self._stated_moves.setdefault(first, set()).add(now)
            for name in {former.name for former in resource.former}:
                shelves = self._by_name.setdefault(name, {})
                for key in (("now", now), ("first", first), None):
                    shelves.setdefault(key, []).append(resource)

    def find(self, wanted: Wanted, referrer: Resource, *, same_namespace: bool) -> Resource | None:
        """The object meant. Several may fit if they share a name and, if so asked, a namespace."""
        if referrer not in self._reach:
            self._reach[referrer] = _reach(referrer)
        if wanted.name not in self._by_name:
            return None
        key = (wanted, self._reach[referrer])
        if key not in self._pools:
            self._pools[key] = _Pool(self._fitting(*key))
        found = self._pools[key].closest(referrer.prefixes, referrer.suffixes)
        if len(found) > 1 and (same_namespace or found[0].name != found[1].name):
            raise referrer.error(f"its reference to {wanted.name!r} could mean {found[0]} or {found[1]}")
        return found[0] if found else None

    def _fitting(self, wanted: Wanted, reach: tuple[str, ...]) -> list[Resource]:
        shelves = self._by_name[wanted.name]
        shelf = None
        if wanted.namespace is not None:
            # A namespace is read as an original one if anything within reach began in it.
            scopes = self._moves.get(wanted.namespace, set())
            stated = self._stated_moves.get(wanted.namespace, set())
            began = (scopes.intersection(reach[:2]) or stated.intersection(reach)) if reach else scopes
            shelf = ("first" if began else "now", wanted.namespace)
        if reach:
            candidates = [
                found
                for scope in reach
                for found in shelves.get(("now", scope), ())
                if (scope in reach[:2] or (found.kind == "ServiceAccount" and found.namespace))
                and shelf in (None, ("now", scope), ("first", found.original.scope))
            ]
        else:
            candidates = shelves.get(shelf, [])
        return [found for found in candidates if all(_has_been(found, one) for one in wanted.types)]


def _reach(referrer: Resource) -> tuple[str, ...]:
    """The scopes that an object can refer into; none for all. Those after the second hold its subjects."""
    own = referrer.current.scope
    if own == CLUSTER:
        return ()
    subjects = referrer.body.get("subjects") if referrer.kind == "RoleBinding" else None
    elsewhere = [
        subject["namespace"]
        for subject in (subjects if type(subjects) is list else ())
        if type(subject) is dict and subject.get("kind") == "ServiceAccount" and "namespace" in subject
    ]
    if any(type(namespace) is not str for namespace in elsewhere):
        raise referrer.error("the namespace of a subject must be a string")
    return tuple(dict.fromkeys([own, CLUSTER, *elsewhere]))


def _has_been(resource: Resource, wanted: Type) -> bool:
    return any(wanted.covers(type_of(resource.api_version, former.kind)) for former in resource.former)


def _end_alike(one: Affixes, other: Affixes) -> bool:
    shared = min(len(one), len(other))
    return not shared or one[-shared:] == other[-shared:]
