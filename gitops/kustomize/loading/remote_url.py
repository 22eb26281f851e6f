"""The forms in which a kustomization names a folder of a Git repository."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl

from gitops.config.duration import parse_duration
from gitops.manifest.errors import GitopsError

_DEFAULT_TIMEOUT = 27.0
_FALSE = ("0", "f", "F", "false", "False", "FALSE")

_USER = r"[a-z][a-z0-9-]*@"
# Each form of the part before the repository's path, and how Git is to be given it.
_SERVERS = (
    (rf"(?:ssh://|https?://)?({_USER})github\.com[:/]", r"\1github.com:"),
    (r"ssh://github\.com[:/]", "github.com:"),
    (r"(?:https?://)?github\.com[:/]", "https://github.com/"),
    (r"file://", "file://"),
    (rf"(?:ssh|https?)://[^/]+/|{_USER}[^:/]+[:/]", r"\g<0>"),
)
# The ways to tell the repository from the folder in it, the most explicit first.
_MARKED_SPLITS = (r"(.*?_git/[^/]*)(.*)", r"(.*?)//(.*)", r"(.*?\.git)(/.*|)")


class RemoteFolder(NamedTuple):
    repository: str
    path: str
    ref: str | None
    submodules: bool
    timeout: float


def parse_remote_folder(text: str) -> RemoteFolder | None:
    """What `text` names, such as `github.com/org/repo//deploy?ref=v1`; None when it is no such URL."""
    address, _, query = text.partition("?")
    address = re.sub(r"(?i)^git::", "", address)
    for pattern, template in _SERVERS:
        if server := re.match(pattern, address, re.IGNORECASE):
            prefix = server.expand(template)
            break
    else:
        return None
    unmarked = r"(.+)()" if prefix == "file://" else r"([^/]+/[^/]+)(.*)"
    splits = (re.fullmatch(pattern, address[server.end() :]) for pattern in (*_MARKED_SPLITS, unmarked))
    split = next(filter(None, splits), None)
    if split is None or not split[1]:
        return None
    settings = dict(reversed(parse_qsl(query)))
    return RemoteFolder(
        repository=prefix + split[1],
        path=split[2].strip("/") or ".",
        ref=settings.get("ref") or settings.get("version"),
        submodules=settings.get("submodules") not in _FALSE,
        timeout=_seconds(settings.get("timeout", "")),
    )


def _seconds(timeout: str) -> float:
    """A number of seconds or a duration. kustomize ignores any other."""
    with suppress(GitopsError):
        if (seconds := parse_duration(timeout + "s" * timeout.isdigit())) > 0:
            return seconds
    return _DEFAULT_TIMEOUT
