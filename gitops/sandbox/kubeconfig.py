"""The sandbox's kubeconfig, and handing it to the user without harming a file of theirs."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gitops.manifest.errors import GitopsError, Location

NAME = "gitops-sandbox"


def kubeconfig_text(*, server: str, authority: str, token: str) -> str:
    """A self-contained kubeconfig. `authority` is the base64 of a PEM certificate."""
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": NAME, "cluster": {"server": server, "certificate-authority-data": authority}}],
        "users": [{"name": NAME, "user": {"token": token}}],
        "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME}}],
        "current-context": NAME,
    }
    return json.dumps(document, indent=2) + "\n"


def make_room(path: Path) -> None:
    """Remove `path` if it is empty or a dead sandbox left it. Raise if it is anything else."""
    with _reporting(path):
        if not os.access(path.parent, os.W_OK | os.X_OK):
            raise _refusal(path, "its folder does not exist or is not writable")
        if not os.path.lexists(path):
            return
        if path.is_symlink() or not path.is_file() or not _is_disposable(path.read_bytes()):
            raise _refusal(path, "already exists, and a sandbox never overwrites it")
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                raise _refusal(path, "belongs to a sandbox that is still running") from None
        path.unlink()


@contextmanager
def published(content: bytes, path: Path) -> Iterator[None]:
    """Make `path` appear whole and private. It is removed afterwards, unless somebody has changed it."""
    make_room(path)
    with _reporting(path), tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
        file.flush()
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            os.replace(file.name, path)
            yield
        finally:
            Path(file.name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                if path.read_bytes() == content:
                    path.unlink()


def _is_disposable(content: bytes) -> bool:
    """Whether this is nothing, or exactly what a sandbox writes, with nothing merged into it."""
    try:
        document = json.loads(content)
        cluster = document["clusters"][0]["cluster"]
        ours = kubeconfig_text(
            server=cluster["server"],
            authority=cluster["certificate-authority-data"],
            token=document["users"][0]["user"]["token"],
        )
    except (ValueError, LookupError, TypeError):
        return not content
    return content == ours.encode()


def _refusal(path: Path, cause: str) -> GitopsError:
    return GitopsError(cause, location=Location(str(path)), hint="give --kubeconfig the name of a new file")


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _refusal(path, error.strerror or "cannot be written") from None
