"""The order of the output."""

from collections.abc import Iterable, Mapping, Sequence

from gitops.kustomize.resources.resource import Resource
from gitops.kustomize.settings.place import Place
from gitops.kustomize.tables.field_specs import Type, type_of
from gitops.manifest.objects import Body


def _ranks(first: Sequence[str], last: Sequence[str]) -> dict[str, int]:
    """Every other kind has rank 0."""
    early = {kind: rank for rank, kind in enumerate(first, start=-len(first))}
    return early | {kind: rank for rank, kind in enumerate(last, start=1)}


_LEGACY_RANKS = _ranks(
    (
        *("Namespace", "ResourceQuota", "StorageClass", "CustomResourceDefinition"),
        *("ServiceAccount", "PodSecurityPolicy", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"),
        *("ConfigMap", "Secret", "Endpoints", "Service", "LimitRange", "PriorityClass"),
        *("PersistentVolume", "PersistentVolumeClaim"),
        *("Deployment", "StatefulSet", "CronJob", "PodDisruptionBudget"),
    ),
    ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"),
)


def type_order(of: Type, ranks: Mapping[str, int] = _LEGACY_RANKS) -> tuple[int, str]:
    """A sort key. The tildes put what is missing last, but the real Namespace precedes its namesakes."""
    if of.kind == "Namespace" and not of.group and of.kind in ranks:
        return ranks[of.kind], ""
    return ranks.get(of.kind, 0), f"{of.group or '~G'}_{of.version or '~V'}_{of.kind or '~K'}"


def in_output_order(resources: Iterable[Resource], options: Body, place: Place) -> list[Resource]:
    """Sort as the `sortOptions` at `place` say."""
    order, custom = options.get("order"), options.get("legacySortOptions")
    if order not in ("legacy", "fifo"):
        raise place.at("order").error("sortOptions.order must be legacy or fifo")
    if order == "fifo":
        if custom is not None:
            raise place.at("legacySortOptions").error("legacySortOptions needs `order: legacy`")
        return list(resources)
    ranks = (
        _LEGACY_RANKS if custom is None else _ranks(custom.get("orderFirst", []), custom.get("orderLast", []))
    )
    by_type: dict[tuple[str, str], list[Resource]] = {}
    for resource in resources:
        by_type.setdefault((resource.api_version, resource.kind), []).append(resource)
    return [
        resource
        for key in sorted(by_type, key=lambda key: type_order(type_of(*key), ranks))
        for resource in sorted(by_type[key], key=lambda one: f"{one.namespace or '~X'}|{one.name or '~N'}")
    ]
