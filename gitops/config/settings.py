"""Every setting, with its type, default and meaning. The reference and the schema are made of this."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from gitops.config.common import Duration, SecretRef, about, check_secret_name
from gitops.config.components import Components
from gitops.config.duration import parse_duration
from gitops.config.image_rules import Images
from gitops.config.policy import Policy
from gitops.config.serving import Http, Notification, Profile, Push, StatusPage
from gitops.config.unit_filter import Filter
from gitops.manifest.typed import Record

API_VERSION = "config.gitops/v1"
KIND = "ReconcilerConfig"

LogLevel = Literal["debug", "info", "warning", "error"]


class Ref(Record, frozen=True):
    """A commit wins, then semver, a tag and a branch. With none, the repository's default branch."""

    branch: Annotated[str | None, about("A branch to follow.")] = None
    tag: Annotated[str | None, about("A tag.")] = None
    semver: Annotated[str | None, about("A range, such as `>=1.2 <2`. The highest tag in it is taken.")] = (
        None
    )
    commit: Annotated[str | None, about("A full commit id.")] = None


class Verify(Record, frozen=True):
    secret_ref: Annotated[SecretRef, about("The public keys that may sign.")]
    mode: Annotated[Literal["HEAD", "head", "Tag", "TagAndHEAD"], about("What must be signed.")] = "HEAD"


class Source(Record, frozen=True):
    url: Annotated[str, about("The Git repository, over SSH or HTTPS.")]
    ref: Annotated[Ref, about("What to fetch. Default: the repository's default branch.")] = Ref()
    path: Annotated[str, about("The root path in the repository.")] = "."
    secret_ref: Annotated[SecretRef | None, about("Credentials, with the keys of Flux's Git Secrets.")] = None
    recurse_submodules: Annotated[bool, about("Whether submodules are fetched too.")] = False
    verify: Annotated[Verify | None, about("Refuse a revision that is not signed.")] = None


class Scheduling(Record, frozen=True):
    repeat_interval: Annotated[
        Duration, about("From the start of one sync to the next: a Go duration, or days.")
    ] = "1m"
    begin_immediately: Annotated[bool, about("If false, the first sync waits one interval.")] = True

    @property
    def repeat_seconds(self) -> float:
        return parse_duration(self.repeat_interval)


class Cleanup(Record, frozen=True):
    delay_on_success: Annotated[Duration, about("How long the record of a good run is kept.")] = "1h"
    delay_on_failure: Annotated[Duration, about("How long the record of a failed run is kept.")] = "1d"

    @property
    def success_seconds(self) -> float:
        return parse_duration(self.delay_on_success)

    @property
    def failure_seconds(self) -> float:
        return parse_duration(self.delay_on_failure)


class Sync(Record, frozen=True):
    mode: Annotated[Literal["apply", "observe"], about("`observe` reports drift and changes nothing.")] = (
        "apply"
    )
    success_ratio: Annotated[
        float, about("The share of units that must be ready for a run to succeed."), Meta(ge=0, le=1)
    ] = 1.0
    strict_substitute: Annotated[bool, about("Whether an unset variable is an error, and not empty.")] = True
    cleanup: Cleanup = Cleanup()


class Decryption(Record, frozen=True):
    secret_ref: Annotated[SecretRef | None, about("SOPS keys for units that name none. Not for tenants.")] = (
        None
    )


class ReconcilerConfig(Record, frozen=True):
    """Only a command that follows a repository needs `source`."""

    api_version: Annotated[str, about("The version of this format.")] = API_VERSION
    kind: Annotated[str, about("The kind of this document.")] = KIND
    source: Annotated[Source | None, about("The repository to follow. Only `gitops run` needs it.")] = None
    scheduling: Scheduling = Scheduling()
    log_level: Annotated[LogLevel, about("The least level that is logged.")] = "info"
    otlp_endpoint: Annotated[str, about("An OTLP/HTTP collector that gets a span for each stage.")] = ""
    profile: Annotated[Profile, about("Profiles of the live process.")] = Profile()
    sync: Sync = Sync()
    filter: Annotated[Filter, about("Which units this instance applies.")] = Filter()
    decryption: Decryption = Decryption()
    images: Annotated[Images, about("How images are found and pinned to digests.")] = Images()
    pull_secrets: Annotated[
        tuple[str | SecretRef, ...],
        about("Secrets with registry logins: for resolving images, and for our own."),
    ] = ()
    components: Annotated[Components, about("The pods that `gitops install` sets up.")] = Components()
    policy: Annotated[Policy, about("The labels that objects must carry.")] = Policy()
    http: Annotated[Http, about("The server of probes, metrics and pushes.")] = Http()
    status_page: Annotated[StatusPage, about("The read-only status page.")] = StatusPage()
    push: Annotated[Push, about("The endpoint that a Git host calls after a push.")] = Push()
    notifications: Annotated[tuple[Notification, ...], about("Where failures and recoveries are sent.")] = ()

    def __post_init__(self) -> None:
        for name in self.pull_secret_names:
            check_secret_name(name, "pullSecrets")

    @property
    def pull_secret_names(self) -> list[str]:
        return [secret if isinstance(secret, str) else secret.name for secret in self.pull_secrets]

    def resolving_images(self) -> "ReconcilerConfig":
        return replace(self, images=replace(self.images, resolve=True))

    @property
    def secrets(self) -> list[SecretRef]:
        """All that the settings name."""
        users = (
            self.source,
            self.source and self.source.verify,
            self.decryption,
            self.push,
            *self.notifications,
        )
        named = [user.secret_ref for user in users if user and user.secret_ref]
        return [*named, *map(SecretRef, self.pull_secret_names)]
