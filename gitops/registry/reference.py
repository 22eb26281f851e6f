"""Image references, in Docker's grammar and with its defaults."""

import re
from typing import NamedTuple, Self

from gitops.manifest.errors import GitopsError

DOCKER_HUB = "docker.io"
DEFAULT_TAG = "latest"
MAX_REFERENCE_LENGTH = 1024
MAX_REPOSITORY_LENGTH = 255

TAG = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}")

_LABEL = "[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_HOST = re.compile(rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{{1,5}}))?")
_COMPONENT = re.compile(r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*")
_HUB_ALIASES = ("index.docker.io", "registry-1.docker.io")


class Reference(NamedTuple):
    """`tag` and `digest` are empty where none was written. Docker Hub is "docker.io"."""

    registry: str
    repository: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Errors do not quote `text`, which may be a secret that a rule took for an image."""
        if len(text) > MAX_REFERENCE_LENGTH:
            raise _invalid(f"it is longer than the limit of {MAX_REFERENCE_LENGTH} characters")
        if "://" in text:
            raise _invalid("it starts with a scheme")
        name, pinned, digest = text.partition("@")
        if pinned and not DIGEST.fullmatch(digest):
            raise _invalid("a digest is sha256: and 64 hexadecimal digits in lower case")
        tag = ""
        if ":" in name.rpartition("/")[2]:
            name, _, tag = name.rpartition(":")
            if not TAG.fullmatch(tag):
                raise _invalid("a tag is 1 to 128 letters, digits and _.- and starts with neither . nor -")
        return cls(*_split_name(name), tag, digest)

    @property
    def name(self) -> str:
        # Only its capitals keep Depot/app from being read back as an image on Docker Hub.
        registry = self.registry if _is_plainly_a_host(self.registry) else self.registry.upper()
        return f"{registry}/{self.repository}"

    @property
    def identifier(self) -> str:
        """What a registry is asked for."""
        return self.digest or self.tag or DEFAULT_TAG

    def __str__(self) -> str:
        return self.name + (self.tag and f":{self.tag}") + (self.digest and f"@{self.digest}")


def normal_registry(host: str) -> str:
    return DOCKER_HUB if host.lower() in _HUB_ALIASES else host.lower()


def _is_plainly_a_host(text: str) -> bool:
    return "." in text or ":" in text or text == "localhost"


def _split_name(name: str) -> tuple[str, str]:
    first, slash, repository = name.partition("/")
    if slash and (_is_plainly_a_host(first) or first != first.lower()):
        registry = normal_registry(first)
        host = _HOST.fullmatch(registry)
        if not host or not first.isascii() or int(host["port"] or 0) > 0xFFFF:
            raise _invalid("its registry is not a host name with an optional port")
    else:
        registry, repository = DOCKER_HUB, name
    if not all(map(_COMPONENT.fullmatch, repository.split("/"))):
        raise _invalid("a repository is lower-case letters and digits, joined by / . _ or -")
    if registry == DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    if len(repository) > MAX_REPOSITORY_LENGTH:
        raise _invalid(f"its repository is longer than {MAX_REPOSITORY_LENGTH} characters")
    return registry, repository


def _invalid(why: str) -> GitopsError:
    return GitopsError(f"not a valid image reference: {why}")
