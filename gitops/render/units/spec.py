"""The spec of a Flux Kustomization, in API versions v1 and v1beta2."""

from typing import Any, Literal

from msgspec import field

from gitops.config.duration import parse_duration
from gitops.manifest.errors import GitopsError
from gitops.manifest.typed import Record


class SourceRef(Record, frozen=True):
    kind: str
    name: str
    namespace: str = ""
    api_version: str = ""


class Target(Record, frozen=True, omit_defaults=True):
    group: str = ""
    version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    label_selector: str = ""
    annotation_selector: str = ""


class Patch(Record, frozen=True, omit_defaults=True):
    patch: str
    target: Target | None = None


class JsonPatch(Record, frozen=True):
    patch: list[dict[str, Any]]
    target: Target


class Image(Record, frozen=True, omit_defaults=True):
    name: str
    new_name: str = ""
    new_tag: str = ""
    digest: str = ""


class CommonMetadata(Record, frozen=True):
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)


class VariableSource(Record, frozen=True):
    kind: Literal["ConfigMap", "Secret"]
    name: str
    optional: bool = False


class PostBuild(Record, frozen=True):
    substitute: dict[str, str] = field(default_factory=dict)
    substitute_from: tuple[VariableSource, ...] = ()
    substitute_strategy: Literal["WithVariables", "Always"] = "WithVariables"


class LocalRef(Record, frozen=True):
    name: str


class KeyRef(Record, frozen=True):
    name: str
    key: str = ""


class Decryption(Record, frozen=True):
    provider: Literal["sops"]
    secret_ref: LocalRef | None = None
    service_account_name: str = ""


class KubeConfig(Record, frozen=True):
    secret_ref: KeyRef | None = None
    config_map_ref: LocalRef | None = None


class Dependency(Record, frozen=True):
    name: str
    namespace: str = ""
    ready_expr: str = ""


class HealthCheck(Record, frozen=True):
    kind: str
    name: str
    namespace: str = ""
    api_version: str = ""


class HealthExpressions(Record, frozen=True):
    api_version: str
    current: str
    kind: str = ""
    in_progress: str = ""
    failed: str = ""


class IgnoreRule(Record, frozen=True):
    paths: tuple[str, ...]
    target: Target | None = None


class Spec(Record, frozen=True):
    # What is rendered
    source_ref: SourceRef
    path: str = "."
    target_namespace: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    components: tuple[str, ...] = ()
    ignore_missing_components: bool = False
    patches: tuple[Patch, ...] = ()
    patches_strategic_merge: tuple[dict[str, Any], ...] = ()
    patches_json6902: tuple[JsonPatch, ...] = ()
    images: tuple[Image, ...] = ()
    build_metadata: tuple[Literal["originAnnotations", "transformerAnnotations"], ...] = ()
    decryption: Decryption | None = None
    post_build: PostBuild | None = None
    common_metadata: CommonMetadata | None = None

    # How it is applied
    depends_on: tuple[Dependency, ...] = ()
    interval: str = ""
    retry_interval: str = ""
    timeout: str = ""
    suspend: bool = False
    force: bool = False
    prune: bool = False
    deletion_policy: Literal["MirrorPrune", "Delete", "WaitForTermination", "Orphan"] = "MirrorPrune"
    ignore: tuple[IgnoreRule, ...] = ()
    wait: bool = False
    health_checks: tuple[HealthCheck, ...] = ()
    health_check_exprs: tuple[HealthExpressions, ...] = ()
    service_account_name: str = ""
    kube_config: KubeConfig | None = None
    validation: str = ""  # v1beta2 accepts it, and does nothing with it

    @property
    def timeout_seconds(self) -> float:
        """Flux's default is half a minute less than the interval, and at least that."""
        return (
            parse_duration(self.timeout)
            if self.timeout
            else max(parse_duration(self.interval or "0") - 30, 30)
        )

    def retry_seconds(self, *, succeeded: bool) -> float:
        """Until the next reconciliation. 0 when the spec does not say."""
        return parse_duration((not succeeded and self.retry_interval) or self.interval or "0")

    def __post_init__(self) -> None:
        durations = {"interval": self.interval, "retryInterval": self.retry_interval, "timeout": self.timeout}
        for name, text in durations.items():
            try:
                parse_duration(text or "0s")
            except GitopsError as error:
                raise ValueError(f"{name}: {error.cause}") from None
