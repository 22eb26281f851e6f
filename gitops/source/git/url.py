"""A repository's address, checked, and parted from its credentials."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import unquote

from gitops.manifest.errors import GitopsError

_WITH_SCHEME = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*)://(?:(?P<login>[^/]*)@)?(?P<host>[^/]*)(?P<path>.*)")
_HOST = r"(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
_USER = r"\w[\w.+@-]*"
_SCP_SERVER = rf"(?:{_USER}@)?{_HOST}:"
_LIKE_SCP = re.compile(rf"(?![^@]*://){_SCP_SERVER}(?![-:])[^@]+")
_SERVER = re.compile(rf"(?:(?P<scheme>\w+)://)?(?:[^/]*@)?(?P<host>{_HOST})(?::(?P<port>[0-9]{{1,5}}))?")
_PORTS = {"git": 9418, "http": 80, "https": 443, "ssh": 22}
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")

# The shell's printf is built in, so the secret is in no process's arguments.
_HELPER = """!f() { test "$1" != get || printf 'password=%s\\n' "$GITOPS_GIT_PASSWORD"; }; f"""


@dataclass(frozen=True)
class GitUrl:
    """`address` is safe to show, to store and to pass as an argument."""

    address: str
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Accepts HTTP(S), SSH in both spellings, git:// and local paths. Errors never quote `text`."""
        if not text or text.startswith("-") or _CONTROL.search(unquote(text)):
            raise _invalid()
        if parts := _WITH_SCHEME.fullmatch(text):
            return cls._with_scheme(parts["scheme"].lower(), parts["login"], parts["host"], parts["path"])
        # TOKEN@host/path with its scheme forgotten is no folder, and must not be shown as one.
        if text.startswith(("/", "./", "../", "~/")) or not re.search("^[^/]*@|:", text):
            return cls(os.path.abspath(os.path.expanduser(text)))
        if not _LIKE_SCP.fullmatch(text):
            raise _invalid()
        return cls(text)

    @classmethod
    def _with_scheme(cls, scheme: str, login: str | None, host: str, path: str) -> Self:
        if scheme == "file" and login is None:
            return cls(f"file://{host}{path}")
        # A later @ is most likely the end of a password that holds a slash.
        if not re.fullmatch(rf"{_HOST}(?::[0-9]{{1,5}})?", host) or re.search("[@?#]", path):
            raise _invalid()
        if scheme in ("http", "https"):
            if not login:
                return cls(f"{scheme}://{host}{path}")
            username, colon, password = login.partition(":")
            return cls(f"{scheme}://{host}{path}", unquote(username), unquote(password) if colon else None)
        if scheme not in ("ssh", "git") or (login is not None and not re.fullmatch(_USER, unquote(login))):
            raise _invalid()
        return cls(f"{scheme}://{login}@{host}{path}" if login else f"{scheme}://{host}{path}")

    @property
    def is_local(self) -> bool:
        return self.address.startswith(("/", "file://"))

    @property
    def scheme(self) -> str:
        return self.server[0]

    @property
    def server(self) -> tuple[str, str, int]:
        """The scheme, host and port, however they are spelled."""
        if self.is_local:
            return "file", "", 0
        parts = _SERVER.match(self.address)
        assert parts
        if parts["scheme"] is None:
            return "ssh", parts["host"].lower(), _PORTS["ssh"]
        return parts["scheme"], parts["host"].lower(), int(parts["port"] or _PORTS[parts["scheme"]])

    def options(self) -> list[str]:
        """Options that make git take the credentials from `environment()`, for this server alone."""
        if self.username is None:
            return []
        server = "credential." + "/".join(self.address.split("/")[:3])
        # With a password at hand, the user's own helpers could only replace it or store it.
        others = [] if self.password is None else ["-c", "credential.helper="]
        return [
            *others,
            "-c",
            f"{server}.helper={_HELPER}",
            f"--config-env={server}.username=GITOPS_GIT_USERNAME",
        ]

    def environment(self) -> dict[str, str]:
        if self.username is None:
            return {}
        return {"GITOPS_GIT_USERNAME": self.username, "GITOPS_GIT_PASSWORD": self.password or ""}

    def redact(self, text: str) -> str:
        """Hide the secret in what a server or git said. A user name with no password is a token."""
        secret = self.password or self.username
        return text.replace(secret, "***") if secret else text

    def submodule(self, text: str) -> "GitUrl":
        """The URL that this repository's `.gitmodules` means by `text`."""
        if not text.startswith(("./", "../")):
            url = GitUrl.parse(text)
            if url.is_local and not self.is_local:
                raise GitopsError("a submodule of a remote repository cannot be a local path")
            return url
        server = re.match(rf"\w+://[^/]*/?|/|{_SCP_SERVER}/?", self.address)
        assert server
        prefix = server[0] if server[0].endswith(("/", ":")) else server[0] + "/"
        path = os.path.normpath(os.path.join(self.address[server.end() :], text))
        if path.split("/")[0] == "..":
            raise GitopsError("the relative URL of the submodule leaves its server")
        return replace(self, address=GitUrl.parse(prefix + path).address)


def _invalid() -> GitopsError:
    return GitopsError(
        "not a usable Git URL",
        hint="use https://host/path, ssh://user@host/path, user@host:path or a local path, "
        "and percent-encode any of @ / ? # in a name or password",
    )
