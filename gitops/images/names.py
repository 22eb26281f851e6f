"""An image's text, cut up as it is written: `nginx` stays `nginx`."""

import re
from typing import NamedTuple

_COMPONENT = r"[a-z0-9]++(?:(?:__|[._]|-++)[a-z0-9]++)*+"
_HOST = r"(?:[A-Za-z0-9][A-Za-z0-9.-]*+|\[[0-9a-fA-F:]++\])(?::[0-9]++)?"
_TAG = re.compile(r"[\w.-]+")
_HARMLESS = re.compile(r"[\w\[][\w.:/@+\[\]-]*", re.ASCII)
_DOCKER_HUB = ("", "docker.io", "index.docker.io")
_IMAGE = re.compile(
    rf"(?:{_HOST}/)?{_COMPONENT}(?:/{_COMPONENT})*+(?::\w[\w.-]{{0,127}})?(?:@[a-z0-9]++:[0-9a-f]{{32,}})?",
    re.ASCII,
)


class Name(NamedTuple):
    """`repo` includes the registry, if one is written."""

    repo: str
    tag: str = ""
    digest: str = ""

    @classmethod
    def of(cls, text: str) -> "Name":
        """Any text can be cut up."""
        rest, _, digest = text.partition("@")
        repo, colon, tag = rest.rpartition(":")
        return cls(repo, tag, digest) if colon and _TAG.fullmatch(tag) else cls(rest, "", digest)

    @property
    def registry(self) -> str:
        first, slash, _ = self.repo.partition("/")
        return first if slash and (first == "localhost" or "." in first or ":" in first) else ""

    @property
    def in_full(self) -> str:
        """`repo` as kbld writes it."""
        if self.registry not in _DOCKER_HUB:
            return self.repo
        path = self.repo.removeprefix(f"{self.registry}/")
        return f"index.docker.io/{path if '/' in path else f'library/{path}'}"

    def __str__(self) -> str:
        return self.repo + (self.tag and f":{self.tag}") + (self.digest and f"@{self.digest}")


def looks_like_an_image(text: str) -> bool:
    return _IMAGE.fullmatch(text) is not None


def is_harmless(text: str) -> bool:
    """Whether it can stand in any YAML or JSON string. A lock may name an image that no registry would."""
    return _HARMLESS.fullmatch(text) is not None
