"""Who is a tenant, and what one may declare. No API server vets a Kustomization that we only read."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from gitops.manifest.errors import GitopsError
from gitops.manifest.objects import Manifest, mapping_at
from gitops.render.supply.inputs import Authority
from gitops.render.units.spec import SourceRef, Spec
from gitops.render.units.unit import FLUX_SYSTEM, KUSTOMIZE_GROUP, Account, Unit

MAX_TENANT_UNITS = 1000
MAX_TENANT_WAIT_SECONDS = 900  # A sync prunes only after every wait for health has ended.

# Flux's installation binds it to cluster-admin.
FLUX_CONTROLLER = Account(FLUX_SYSTEM, "kustomize-controller")

_RBAC = "rbac.authorization.k8s.io/"


class _NoRemoteBases:
    def checkout(self, url: str, ref: str | None, *, submodules: bool, timeout: float) -> NoReturn:
        self.download(url)

    def download(self, url: str) -> NoReturn:
        raise GitopsError(
            "a tenant cannot use a remote base",
            hint="copy it into the repository, or declare a GitRepository",
        )


NO_REMOTE_BASES = _NoRemoteBases()


class Tenancy:
    """A unit with a service account is a tenant, unless that account may do everything anyway."""

    def __init__(self, authority: Authority | None) -> None:
        self._authority = authority
        self._administrators = set() if authority else {FLUX_CONTROLLER}
        self._answers: dict[Account, bool] = {}

    def fork(self) -> "Tenancy":
        other = Tenancy(self._authority)
        other._administrators, other._answers = set(self._administrators), dict(self._answers)
        return other

    def tenant_of(self, unit: Unit) -> Account | None:
        """The account that the unit's content is confined to. The root's author needs no confining."""
        account = unit.account
        if account is None or unit.declared_by:
            return account
        if not unit.ancestors:
            return None
        return account if unit.spec.kube_config or not self.is_administrator(account) else None

    def is_administrator(self, account: Account) -> bool:
        if account in self._administrators:
            return True
        if account not in self._answers:
            self._answers[account] = bool(self._authority and self._authority.allows_everything(account))
        return self._answers[account]

    def learn(self, unit: Unit, objects: list[Manifest]) -> None:
        """From what an administrator's unit has applied to our own cluster."""
        self._administrators.update(made_administrators(objects))
        if unit.account and not unit.ancestors and self._authority is None:
            self._administrators.add(unit.account)
        if any(manifest.body["kind"] in ("ClusterRole", "ClusterRoleBinding") for manifest in objects):
            self._answers.clear()


def made_administrators(objects: list[Manifest]) -> Iterator[Account]:
    """The service accounts that these objects bind to cluster-admin."""
    for body in (manifest.body for manifest in objects if manifest.body["kind"] == "ClusterRoleBinding"):
        subjects = body.get("subjects")
        is_total = mapping_at(body, "roleRef").get("name") == "cluster-admin"
        if is_total and str(body.get("apiVersion")).startswith(_RBAC) and isinstance(subjects, list):
            for subject in map(mapping_at, subjects):
                if subject.get("kind") == "ServiceAccount":
                    yield Account(str(subject.get("namespace")), str(subject.get("name")))


def confined(child: Unit, parent: Unit, tenant: Account) -> Unit:
    """A Kustomization that a tenant declares, as it is run. One that oversteps fails by itself.

    Raises when it is in another namespace, where it must not so much as occupy a name.
    """
    if child.id.namespace != tenant.namespace:
        raise refusal(child, tenant, f"cannot declare a Kustomization outside {tenant.namespace}")
    child = replace(child, declared_by=tenant)
    if problem := child.problem or _overstep(child, parent, tenant):
        return refused(child, tenant, problem)
    if child.spec.timeout_seconds > MAX_TENANT_WAIT_SECONDS:
        child = child.amended(timeout=f"{MAX_TENANT_WAIT_SECONDS}s")
    return child.amended(service_account_name=tenant.name)


def refused(child: Unit, tenant: Account, problem: GitopsError) -> Unit:
    """It stays the tenant's, and waits for nothing."""
    return replace(child, spec=Spec(SourceRef("", ""), service_account_name=tenant.name), problem=problem)


def refusal(unit: Unit, tenant: Account, what: str, *field: str | int) -> GitopsError:
    return GitopsError(
        f"the tenant {tenant.namespace}/{tenant.name} {what}",
        location=unit.locate(*field) if field else unit.origin,
        subject=f"Kustomization/{unit.id}",
    )


def _overstep(child: Unit, parent: Unit, tenant: Account) -> GitopsError | None:
    spec, home = child.spec, tenant.namespace
    if spec.service_account_name not in ("", tenant.name):
        return refusal(child, tenant, "cannot act as another service account", "serviceAccountName")
    if spec.decryption and spec.decryption.service_account_name:
        return refusal(child, tenant, "cannot decrypt with a cloud identity", "decryption")
    # The source that it was given, it can read in full already.
    if child.source.namespace != home and child.source != parent.source:
        return refusal(child, tenant, f"cannot use {child.source} of another namespace", "sourceRef")
    for index, need in enumerate(child.dependencies):
        if need.namespace != home:
            return refusal(child, tenant, f"cannot depend on {need} of another namespace", "dependsOn", index)
    for index, check in enumerate(spec.health_checks):
        # Other kinds are read as the account, so the server decides.
        if check.api_version.startswith(KUSTOMIZE_GROUP) and check.namespace not in ("", home):
            what = "cannot check a Kustomization of another namespace"
            return refusal(child, tenant, what, "healthChecks", index)
    return None
