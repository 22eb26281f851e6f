"""The settings of what the long-running process serves and sends."""

from typing import Annotated, Literal

from msgspec import Meta

from gitops.config.common import Duration, SecretRef, about
from gitops.config.duration import parse_duration
from gitops.manifest.typed import Record

Port = Annotated[int, Meta(ge=0, le=65535)]


class Http(Record, frozen=True):
    address: Annotated[str, about("Default: every interface in a pod, and loopback elsewhere.")] = ""
    port: Annotated[Port, about("0 picks a free one, which is logged.")] = 8080
    stuck_after: Annotated[
        Duration, about("`/healthz` fails when a due sync makes no progress for this long.")
    ] = "10m"

    @property
    def stuck_seconds(self) -> float:
        return parse_duration(self.stuck_after)


class StatusPage(Record, frozen=True):
    enable: Annotated[bool, about("Whether it is served.")] = True
    address: Annotated[str, about("The page asks for no login, so widen this with care.")] = "127.0.0.1"
    port: Annotated[Port, about("0 picks a free one, which is logged.")] = 8081


class Profile(Record, frozen=True):
    enable: Annotated[bool, about("Whether it is served.")] = False
    port: Annotated[Port, about("On loopback only.")] = 6060


class Push(Record, frozen=True):
    secret_ref: Annotated[
        SecretRef | None, about("Its key `token` signs pushes. Without it, none is taken.")
    ] = None


class Notification(Record, frozen=True):
    secret_ref: Annotated[SecretRef, about("Its key `address` holds the webhook's URL.")]
    type: Annotated[Literal["slack", "generic"], about("The format of the message.")] = "generic"
