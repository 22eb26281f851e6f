"""What is known of one revision's sources, and which objects a unit's source still waits for."""

from contextlib import suppress
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Body, ObjectId, mapping_at
from gitops.manifest.tree import Tree
from gitops.render.sources.generated import Generated, is_generator, templates_for
from gitops.render.sources.identity import Identity
from gitops.render.supply.catalog import Known, spec_of
from gitops.render.supply.inputs import Inputs
from gitops.render.supply.supplies import Supplies
from gitops.render.units.unit import Unit

_SECRET_FIELDS = (("secretRef",), ("certSecretRef",), ("verify", "secretRef"))


class Sources(NamedTuple):
    tree: Tree
    inputs: Inputs
    identity: Identity
    supplies: Supplies
    generated: Generated

    def is_at_hand(self, source: ObjectId) -> bool:
        return source in self.identity.own or source in self.inputs.sources

    def needs(self, unit: Unit) -> list[ObjectId]:
        """The unit's source, and what that names in turn, as far as it is known yet."""
        needs = []
        for source in self._reached_from(unit):
            needs.append(source)
            if self.inputs.fetcher and self.supplies.holds(source, unit):
                needs += self._named_by(source, unit)
        return [one for one in needs if not self.is_at_hand(one)]

    def _reached_from(self, unit: Unit) -> list[ObjectId]:
        """The unit's source, and those of the generators behind it, unless they are at hand."""
        reached, pending = [], [unit.source]
        seen = set(pending)
        for source in pending:
            for name in [] if self.is_at_hand(source) else self.declared_as(source, unit):
                reached.append(name)
                known = self.supplies.look_up(name, unit) if self.supplies.holds(name, unit) else None
                if known and is_generator(known):
                    with suppress(GitopsError):
                        inputs = self.generated.generator(known).sources.values()
                        pending += [one for one in inputs if one not in seen]
                        seen.update(inputs)
        return reached

    def _named_by(self, source: ObjectId, unit: Unit) -> list[ObjectId]:
        spec = spec_of(self.supplies.look_up(source, unit))
        secrets = [mapping_at(spec, *path) for path in _SECRET_FIELDS]
        if source.kind == "OCIRepository" and (name := spec.get("serviceAccountName")):
            if not self.supplies.holds(account := beside("ServiceAccount", source, str(name)), unit):
                return [account]
            secrets += pull_secrets_of(self.supplies.look_up(account, unit))
        includes = spec["include"] if isinstance(spec.get("include"), list) else []
        return [
            *(beside("Secret", source, str(ref.get("name"))) for ref in secrets if ref),
            *(source._replace(name=str(mapping_at(one, "repository").get("name"))) for one in includes),
        ]

    def declared_as(self, source: ObjectId, unit: Unit) -> list[ObjectId]:
        """Its own name, or else those with placeholders that may stand for it: the administrator's first."""
        if source.kind != "ExternalArtifact" or self.is_at_hand(source) or self.supplies.holds(source, unit):
            return [source]
        held = [
            one for one in templates_for(source, self.supplies.templates) if self.supplies.holds(one, unit)
        ]
        return sorted(held, key=lambda one: one not in self.supplies.trusted) or [source]


def pull_secrets_of(account: Known | None) -> list[Body]:
    listed = account.manifest.body.get("imagePullSecrets") if account else None
    return [mapping_at(ref) for ref in listed] if isinstance(listed, list) else []


def beside(kind: str, source: ObjectId, name: str) -> ObjectId:
    """A Secret or a ServiceAccount in the source's namespace."""
    return ObjectId("", kind, source.namespace, name)
