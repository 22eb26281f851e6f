"""The ConfigMaps, Secrets and sources that units read, and whose word counts for each."""

import base64
import copy

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.objects import Manifest, ObjectId, mapping_at
from gitops.manifest.yaml import source_text
from gitops.render.supply.catalog import Catalog, Known, extend
from gitops.render.supply.inputs import Inputs, MissingInputError
from gitops.render.units.unit import SOURCE_GROUP, Account, Unit, UnitId


class Supplies:
    """What an administrator's unit holds comes first. In a sync, a tenant's ConfigMap or Secret is only
    ever read from the cluster, which is the proof that it was applied.
    """

    def __init__(self, inputs: Inputs) -> None:
        self.trusted: Catalog = {}
        self.templates: tuple[ObjectId, ...] = ()  # ExternalArtifacts with placeholders in their names
        self._inputs = inputs
        self._of_tenants: Catalog = {}
        # What goes to another cluster. In a preview, it supplies only the units that are declared there.
        self._abroad: Catalog = {}
        self._sent_abroad: set[UnitId] = set()
        self._live: dict[ObjectId, Known | None] = {}
        self._allowed: set[tuple[Account, str, ObjectId]] = set()

    def fork(self) -> "Supplies":
        other = copy.copy(self)
        other.trusted, other._of_tenants = dict(self.trusted), dict(self._of_tenants)
        other._abroad, other._sent_abroad = dict(self._abroad), set(self._sent_abroad)
        return other

    def add(self, unit: Unit, catalog: Catalog, tenant: Account | None) -> None:
        self.templates += tuple(
            held for held in catalog if held.kind == "ExternalArtifact" and "{" in held.name
        )
        if unit.spec.kube_config or self._is_abroad(unit):
            self._sent_abroad.add(unit.id)
            self._abroad.update(catalog)
        elif tenant is None:
            extend(self.trusted, catalog)
        else:
            for held, known in catalog.items():
                self._live.pop(held, None)
                if held.namespace == tenant.namespace:
                    self._of_tenants.setdefault(held, known._replace(author=tenant))

    def holds(self, wanted: ObjectId, unit: Unit) -> bool:
        """Whether an accepted unit has it, so that there is no point in waiting for another."""
        if wanted in self.trusted or (self._is_abroad(unit) and wanted in self._abroad):
            return True
        known = self._of_tenants.get(wanted)
        return known is not None and known.author == unit.account

    def look_up(self, wanted: ObjectId, unit: Unit | None = None) -> Known | None:
        if unit and self._is_abroad(unit) and wanted in self._abroad:
            return self._abroad[wanted]
        if wanted in self.trusted:
            return self.trusted[wanted]
        known = self._of_tenants.get(wanted)
        if known and self._inputs.authority is None:
            return known
        live = self.live(wanted)
        if known and known.author and wanted.group == SOURCE_GROUP:
            # A source in the cluster wins over the tenant's, unless the tenant may overwrite it anyway.
            return known if live is None or self.allows(known.author, "patch", wanted) else live
        return live

    def live(self, wanted: ObjectId) -> Known | None:
        if wanted.group == SOURCE_GROUP and self._inputs.fetcher is None:
            return None
        # That a source is absent is remembered, as every unit asks. An operator may yet make the others.
        is_settled = self._live.get(wanted) or (wanted.group == SOURCE_GROUP and wanted in self._live)
        if self._inputs.cluster and not is_settled:
            body = self._inputs.cluster(wanted)
            self._live[wanted] = Known(Manifest(body, Location(f"{wanted} in the cluster"))) if body else None
        return self._live.get(wanted)

    def read(self, wanted: ObjectId, unit: Unit, *, named_by: Account | None) -> Known | None:
        """As `look_up`, for an object that a tenant may have named. We read nothing that it could not."""
        self.require_readable(wanted, named_by)
        return self.look_up(wanted, unit)

    def require_readable(self, wanted: ObjectId, named_by: Account | None) -> None:
        if named_by and not self.allows(named_by, "get", wanted):
            raise GitopsError(f"the tenant {named_by.namespace}/{named_by.name} may not read {wanted}")

    def secret(self, wanted: ObjectId, unit: Unit, *, named_by: Account | None) -> dict[str, bytes]:
        """Its real values: the cluster's, where those in Git could not be decrypted."""
        known = self.read(wanted, unit, named_by=named_by)
        if known and known.masked:
            known = self.live(wanted)
        if known is None:
            raise MissingInputError(f"{wanted} does not exist")
        return secret_data(known.manifest)

    def allows(self, account: Account, verb: str, wanted: ObjectId) -> bool:
        authority = self._inputs.authority
        if authority is None or (account, verb, wanted) in self._allowed:
            return True
        if allowed := authority.allows(account, verb, wanted):
            self._allowed.add((account, verb, wanted))
        return allowed

    def _is_abroad(self, unit: Unit) -> bool:
        return unit.parent in self._sent_abroad


def secret_data(secret: Manifest) -> dict[str, bytes]:
    try:
        data = {key: base64.b64decode(text or "") for key, text in mapping_at(secret.body, "data").items()}
    except (ValueError, TypeError):
        raise GitopsError("its data is not base64", location=secret.origin, subject=str(secret.id)) from None
    texts = mapping_at(secret.body, "stringData")
    return data | {key: b"" if text is None else source_text(text).encode() for key, text in texts.items()}
