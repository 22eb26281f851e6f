"""Which keys decrypt a unit in a sync."""

from typing import TYPE_CHECKING, NamedTuple

from gitops.manifest.objects import ObjectId
from gitops.render.supply.inputs import MissingInputError
from gitops.render.units.unit import Account, Unit

if TYPE_CHECKING:
    from gitops.render.supply.supplies import Supplies
    from gitops.sops.keyring import Keyring
    from gitops.sops.program import Sops


class Keys(NamedTuple):
    """Tenants get neither `default`, the settings' Secret, nor `personal`, the user's own keys."""

    keyring: "Keyring"
    default: ObjectId | None = None
    personal: "Sops | None" = None

    def of(self, unit: Unit, tenant: Account | None, supplies: "Supplies") -> "Sops | None":
        """Raises `MissingInputError` when the unit names a Secret that does not exist."""
        if unit.key_secret is None:
            return None if tenant else self.shared(unit, supplies)
        try:
            data = supplies.secret(unit.key_secret, unit, named_by=unit.declared_by)
        except MissingInputError:
            raise MissingInputError(
                f"the key {unit.key_secret} does not exist", location=unit.locate("decryption", "secretRef")
            ) from None
        return self.keyring.sops_for(data, name=str(unit.key_secret), ambient=tenant is None)

    def shared(self, unit: Unit, supplies: "Supplies") -> "Sops | None":
        """None while the settings' Secret is missing: a unit with nothing encrypted may be what makes it."""
        if self.default:
            try:
                data = supplies.secret(self.default, unit, named_by=None)
            except MissingInputError:
                return None
            return self.keyring.sops_for(data, name=str(self.default), ambient=True)
        if self.personal is None and unit.spec.decryption:
            return self.keyring.sops_for({}, name="the cloud identity", ambient=True)
        return self.personal
