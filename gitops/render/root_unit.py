"""Which unit the root path is."""

from dataclasses import replace

from gitops.render.pipeline import Rendered
from gitops.render.sources.identity import BOOTSTRAPPED
from gitops.render.sources.known import Sources
from gitops.render.tenants.tenancy import made_administrators
from gitops.render.units.unit import Unit, implicit_root


def root_unit(first_look: Rendered, sources: Sources) -> Unit:
    """The Kustomization that points at the root path, as after `flux bootstrap`, or else a plain unit.

    On the way, `sources` learns which of them are this repository.
    """
    plain = first_look.unit
    if itself := _recognised(first_look, sources):
        return itself
    namesake = next((child for child in first_look.children if child.id == plain.id), None)
    if namesake is None:
        return plain
    return replace(plain, problem=namesake.problem) if namesake.problem else implicit_root(plain.path, "root")


def _recognised(rendered: Rendered, sources: Sources) -> Unit | None:
    declared = dict(rendered.catalog)
    for source in {child.source for child in rendered.children} - {BOOTSTRAPPED, *declared}:
        if live := sources.supplies.live(source):
            declared[source] = live
    itself = sources.identity.recognise(rendered.unit.path, rendered.children, declared)
    source = itself.source if itself else BOOTSTRAPPED
    if source in rendered.catalog:
        sources.supplies.trusted[source] = rendered.catalog[source]
    if itself is None:
        return None
    account, authority = itself.account, sources.inputs.authority
    # On a new cluster, the root's account has no rights until the root has given them to it.
    empowered = account in set(made_administrators(rendered.objects))
    if account and authority and empowered and not authority.allows_everything(account):
        itself = itself.amended(service_account_name="")
    return replace(itself, ancestors=())
