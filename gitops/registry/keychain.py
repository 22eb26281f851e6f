"""Logins for registries, from Docker's configuration and from pull secrets."""

import base64
import codecs
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from gitops.manifest.errors import GitopsError, Location
from gitops.registry.reference import DOCKER_HUB, normal_registry

HELPER_TIMEOUT_SECONDS = 30

_HUB_SERVER = "https://index.docker.io/v1/"


@dataclass(frozen=True)
class Login:
    """`origin` says where it was found. It serves the repositories under `path`."""

    origin: str
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    identity_token: str = field(default="", repr=False)
    registry_token: str = field(default="", repr=False)
    path: str = ""

    def serves(self, repository: str) -> bool:
        return not self.path or f"{repository}/".startswith(f"{self.path}/")


@dataclass(frozen=True)
class Keychain:
    """With no arguments it is anonymous. Equal keychains give the same logins."""

    _secrets: tuple[tuple[str, Login], ...] = ()
    _stored: tuple[tuple[str, Login], ...] = ()
    _helpers: tuple[tuple[str, str], ...] = ()  # by registry; "" is the helper for all others
    _in_environment: tuple[tuple[str, Login], ...] = ()

    @classmethod
    def from_docker_config(cls) -> Self:
        """Docker's variable, and the file that `docker login` writes or else Podman's. All are optional."""
        given = _from_environment()
        file = next(filter(os.path.isfile, _config_files()), None)
        if file is None:
            return cls(_in_environment=given)
        try:
            config = _document(Path(file).read_bytes())
            helpers = {_address(key)[0]: name for key, name in _mapping(config, "credHelpers").items()}
            helpers[""] = _text(config, "credsStore")
            if not all(isinstance(name, str) and re.fullmatch(r"[\w.-]*", name) for name in helpers.values()):
                raise ValueError("the name of a credential helper is not a plain word")
            return cls((), _logins(_mapping(config, "auths"), file), tuple(helpers.items()), given)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise GitopsError(f"cannot read registry logins: {cause}", location=Location(file)) from None

    def with_pull_secrets(self, secrets: Iterable[tuple[str, Mapping[str, bytes]]]) -> Self:
        """Each is a Secret's name and decoded data. They are tried before Docker's logins."""
        added = tuple(entry for name, data in secrets for entry in _from_secret(name, data))
        return replace(self, _secrets=self._secrets + added)

    def logins(self, registry: str) -> list[Login]:
        """In the order to try them. This may run a credential helper."""
        helpers = dict(self._helpers)
        found = _matching(self._secrets, registry) + _matching(self._in_environment, registry)
        if (helper := helpers.get(registry, helpers.get(""))) and (login := _ask(helper, registry)):
            return [*found, login]
        return found + _matching(self._stored, registry)


def _config_files() -> list[str]:
    home, variable = os.path.expanduser("~"), os.environ.get
    if folder := variable("DOCKER_CONFIG"):
        return [f"{folder}/config.json"]
    folders = (variable("XDG_RUNTIME_DIR"), variable("XDG_CONFIG_HOME") or f"{home}/.config")
    podman = [f"{folder}/containers/auth.json" for folder in folders if folder]
    return [f"{home}/.docker/config.json", variable("REGISTRY_AUTH_FILE", ""), *podman]


def _from_environment() -> tuple[tuple[str, Login], ...]:
    name = "DOCKER_AUTH_CONFIG"
    try:
        return _logins(_mapping(_document(os.fsencode(os.environ.get(name, ""))), "auths"), f"${name}")
    except ValueError as error:
        raise GitopsError(f"cannot read registry logins from ${name}: {error}") from None


def _from_secret(name: str, data: Mapping[str, bytes]) -> tuple[tuple[str, Login], ...]:
    try:
        if ".dockerconfigjson" in data:
            return _logins(_mapping(_document(data[".dockerconfigjson"]), "auths"), f"the Secret {name}")
        if ".dockercfg" in data:
            return _logins(_document(data[".dockercfg"]), f"the Secret {name}")
        raise ValueError("it has no key .dockerconfigjson")
    except ValueError as error:
        hint = "make it with: kubectl create secret docker-registry"
        raise GitopsError(f"the Secret {name} is not a pull secret: {error}", hint=hint) from None


def _logins(auths: dict[str, Any], origin: str) -> tuple[tuple[str, Login], ...]:
    found = []
    for key in auths:
        entry = _mapping(auths, key)
        username, password = _text(entry, "username"), _text(entry, "password")
        if pair := _text(entry, "auth").strip():
            try:
                username, password = base64.b64decode(pair + "==").decode().split(":", 1)
            except ValueError:
                raise ValueError("an auth field is not the base64 of name:password") from None
        parts = (username, password, _text(entry, "identitytoken"), _text(entry, "registrytoken"))
        if any(parts):
            host, path = _address(key)
            found.append((host, Login(origin, *parts, path)))
    return tuple(found)


def _address(key: str) -> tuple[str, str]:
    """A key may be a URL, and may end in the API's version, which is no part of a repository."""
    host, _, path = key.split("://")[-1].partition("/")
    return normal_registry(host), re.sub("^v[12](/|$)", "", path).strip("/")


def _matching(entries: Iterable[tuple[str, Login]], registry: str) -> list[Login]:
    """As for the kubelet, `*` stands within one label of a host, and the longest path comes first."""
    labels = re.split("([.:])", registry)

    def matches(pattern: str) -> bool:
        globs = re.split("([.:])", pattern)
        is_glob = "*" in pattern and len(globs) == len(labels)
        return pattern == registry or (is_glob and all(map(fnmatchcase, labels, globs)))

    return sorted((login for host, login in entries if matches(host)), key=lambda login: -len(login.path))


def _ask(helper: str, registry: str) -> Login | None:
    import subprocess

    program = f"docker-credential-{helper}"
    server = _HUB_SERVER if registry == DOCKER_HUB else registry
    try:
        done = subprocess.run(
            [program, "get"], input=server.encode(), capture_output=True, timeout=HELPER_TIMEOUT_SECONDS
        )
        if done.returncode and b"credentials not found" in done.stdout:
            return None
        if done.returncode:
            raise ValueError(f"it exited with status {done.returncode}")
        answer = _document(done.stdout)
        username, secret = _text(answer, "Username"), _text(answer, "Secret")
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        hint = f"try it with: echo {server} | {program} get"
        raise GitopsError(f"the credential helper {program} failed: {cause}", hint=hint) from None
    if username == "<token>":
        return Login(program, identity_token=secret)
    return Login(program, username, secret) if secret else None


def _document(content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content.removeprefix(codecs.BOM_UTF8).strip() or b"{}")
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno} is not valid JSON") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        raise ValueError("it is not a JSON object")
    return document


def _mapping(parent: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := parent.get(key) or {}, dict):
        raise ValueError("auths, its entries and credHelpers must be JSON objects")
    return value


def _text(parent: dict[str, Any], key: str) -> str:
    if not isinstance(value := parent.get(key) or "", str) or re.search("[\ud800-\udfff]", value):
        raise ValueError(f"{key} is not text")
    return value
