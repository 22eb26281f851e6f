"""The environment in which git has a Secret's identity and no other. Nothing of it touches a disk."""

import os
import re
import shlex
import ssl
from contextlib import ExitStack
from pathlib import Path

from gitops.manifest.errors import GitopsError
from gitops.manifest.memory_file import memory_file
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.url import GitUrl

# How to run programs, reach the network and whom to trust there. None of it says who we are.
_HARMLESS = re.compile(
    r"PATH|TMPDIR|GIT_EXEC_PATH|LD_LIBRARY_PATH|LD_PRELOAD|NSS_WRAPPER_\w+"
    r"|SSL_CERT_(FILE|DIR)|GIT_SSL_CA(INFO|PATH)|(?i:(https?|all|no)_proxy)"
)

_SSH_OPTIONS = (
    "BatchMode=yes",
    "CheckHostIP=no",
    "GlobalKnownHostsFile=/dev/null",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "PreferredAuthentications=publickey",
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
)


def login_environment(
    url: GitUrl, credentials: GitCredentials | None, files: ExitStack
) -> dict[str, str | None]:
    """Changes to our own environment, where None removes a name. They hold while `files` is open."""
    changes: dict[str, str | None] = {name: None for name in os.environ if not _HARMLESS.fullmatch(name)}
    # With HOME unset, curl would look for .netrc in the account's real home.
    changes |= {"HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "KRB5CCNAME": f"FILE:{os.devnull}"}
    if url.scheme == "ssh":
        return changes | _ssh(url, credentials, files)
    if url.scheme in ("http", "https"):
        # This limits redirects too.
        changes["GIT_ALLOW_PROTOCOL"] = "https" if url.scheme == "https" else "http:https"
        if credentials:
            changes |= _http(credentials, files)
    return changes


def _http(credentials: GitCredentials, files: ExitStack) -> dict[str, str]:
    variables = {}
    if credentials.authority:
        usual = ssl.get_default_verify_paths().cafile
        bundle = credentials.authority + (Path(usual).read_bytes() if usual else b"")
        variables["GIT_SSL_CAINFO"] = _in_memory(bundle, files)
    if credentials.certificate:
        variables["GIT_SSL_CERT"] = _in_memory(credentials.certificate, files)
        variables["GIT_SSL_KEY"] = _in_memory(credentials.certificate_key, files)
    if credentials.bearer_token:
        variables |= {
            "GIT_CONFIG_COUNT": "2",
            "GIT_CONFIG_KEY_0": "http.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Bearer {credentials.bearer_token}",
            # After a redirect, git would send the header to the new server.
            "GIT_CONFIG_KEY_1": "http.followRedirects",
            "GIT_CONFIG_VALUE_1": "false",
        }
    return variables


def _ssh(url: GitUrl, credentials: GitCredentials | None, files: ExitStack) -> dict[str, str]:
    if credentials is None:
        raise GitopsError("SSH needs a Secret for this server, with identity and known_hosts")
    if not credentials.identity:
        raise credentials.error("SSH needs the key identity")
    if not credentials.known_hosts:
        raise credentials.error(
            "SSH needs the key known_hosts", hint="host keys are always checked; ssh-keyscan prints them"
        )
    options = [
        *_SSH_OPTIONS,
        f"IdentityFile={_in_memory(credentials.unlocked_identity, files)}",
        f"UserKnownHostsFile={_in_memory(credentials.known_hosts, files)}",
        *([] if "@" in url.address else ["User=git"]),
    ]
    command = ["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)]
    return {"GIT_SSH_COMMAND": shlex.join(command), "GIT_SSH_VARIANT": "ssh"}


def _in_memory(content: bytes, files: ExitStack) -> str:
    # Ssh closes the descriptors that it inherits, so it must open ours.
    return f"{os.path.realpath('/proc/self')}/fd/{memory_file(content, files)}"
