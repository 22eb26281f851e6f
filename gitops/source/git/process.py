"""Runs git: with no prompt, under a deadline, and leaving no process behind."""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import takewhile
from typing import IO

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_GIT_OUTPUT_BYTES

Process = subprocess.Popen[bytes]
Launcher = Callable[[list[str], IO[bytes], Mapping[str, str]], AbstractContextManager[Process]]

_POLL_SECONDS = 0.2
_MAX_REASON_LENGTH = 300

_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",
    "GIT_ASKPASS": "",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_TRACE_REDACT": "1",
    "GCM_INTERACTIVE": "never",
    "LC_ALL": "C",
    "SSH_ASKPASS_REQUIRE": "never",
}

# Git sets most of these for its hooks. Inherited, they would aim our commands at another repository's files.
_REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)

_HOST_KEY_FAULTS = {
    "REVOKED HOST KEY": "the server's host key is revoked in known_hosts",
    "IDENTIFICATION HAS CHANGED": "the server's host key has changed: it is not the one in known_hosts",
}
_UNKNOWN_HOST_KEY = "the server's host key is not in known_hosts"

_running: set[Process] = set()


class GitFailedError(GitopsError):
    """Git ran to its end, and failed. The cause is its own reason."""


def directly(command: list[str], stdin: IO[bytes], env: Mapping[str, str]) -> Process:
    """For reading a local repository, where importing GitPython would take longer than the work."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, stdin=stdin, stdout=pipe, stderr=pipe, env={**os.environ, **env}, start_new_session=True
    )


@contextmanager
def with_gitpython(command: list[str], stdin: IO[bytes], env: Mapping[str, str]) -> Iterator[Process]:
    """For talking to a remote. GitPython's own timeout misses grandchildren, so we take the process."""
    from git import Git

    handle = Git().execute(command, istream=stdin, as_process=True, env=env, start_new_session=True)  # type: ignore[call-overload]
    with handle.proc as process:
        yield process


def run_git(
    arguments: Sequence[str],
    *,
    deadline: Deadline,
    stdin: bytes = b"",
    env: Mapping[str, str | None] | None = None,
    launch: Launcher = directly,
    watch: Callable[[], None] | None = None,
    redact: Callable[[str], str] = str,
) -> bytes:
    """Git's output. `watch` is called several times a second while git runs, and raises to stop it.

    `env` adds to our environment, and None there removes a name. `redact` sees git's complaints uncut.
    """
    if shutil.which("git") is None:
        raise GitopsError("git is not installed, or not on PATH")
    env = env or {}
    added = _ENVIRONMENT | {name: value for name, value in env.items() if value is not None}
    removed = (name for name in (*_REPOSITORY_VARIABLES, *env) if name in os.environ and name not in added)
    unset = [word for name in removed for word in ("-u", name)]
    command = [*(["env", *unset] if unset else []), "git", *arguments]
    with _input_file(stdin) as file, launch(command, file, added) as process:
        _running.add(process)
        try:
            output, complaints = _collect(process, deadline, watch)
        finally:
            _kill_group(process)
            process.wait()
            _running.discard(process)
    if process.returncode < 0:
        raise GitopsError(f"git was stopped by signal {-process.returncode}")
    if process.returncode:
        reason = _reason(redact(complaints.decode(errors="replace")))
        raise GitFailedError(reason or f"git ended with status {process.returncode}")
    return output


def kill_running() -> None:
    """Stop every git that any thread is waiting for. They are in sessions that Ctrl-C does not reach."""
    for process in _running.copy():
        _kill_group(process)


def _kill_group(process: Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _input_file(content: bytes) -> Iterator[IO[bytes]]:
    """A file, because a pipe could fill while git waits for us to read."""
    with tempfile.TemporaryFile() if content else open(os.devnull, "r+b") as file:
        file.write(content)
        file.seek(0)
        yield file


def _collect(process: Process, deadline: Deadline, watch: Callable[[], None] | None) -> tuple[bytes, bytes]:
    assert process.stdout and process.stderr
    output, complaints = bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, output)
        pipes.register(process.stderr, selectors.EVENT_READ, complaints)
        while pipes.get_map():
            ended = process.poll() is not None
            ready = pipes.select(0 if ended else min(_POLL_SECONDS, deadline.remaining()))
            if ended and not ready:
                break  # A shared SSH connection outlives git, and keeps the pipe open.
            if watch:
                watch()
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, 1 << 16):
                    pipe.data.extend(chunk)
                else:
                    pipes.unregister(pipe.fd)
            if len(output) + len(complaints) > MAX_GIT_OUTPUT_BYTES:
                raise GitopsError(
                    f"git's answer is larger than the limit of {MAX_GIT_OUTPUT_BYTES >> 20} MiB"
                )
    while process.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(deadline.remaining())
    return bytes(output), bytes(complaints)


def _reason(text: str) -> str:
    """The one line that says most: git's first fatal error, or what SSH said before a vague one."""
    if "Host key verification failed" in text:
        return next((cause for sign, cause in _HOST_KEY_FAULTS.items() if sign in text), _UNKNOWN_HOST_KEY)
    lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("hint:")]
    # A git that is too old for an option says so, and then prints its usage.
    lines = list(takewhile(lambda line: not line.startswith("usage: git"), lines))
    if not lines:
        return ""
    at = next((n for n, line in enumerate(lines) if line.startswith("fatal: ")), len(lines) - 1)
    if at and lines[at].startswith("fatal: Could not read from remote"):
        at -= 1
    line = " ".join(lines[at : at + 2]) if lines[at].endswith(":") else lines[at]
    line = line.removeprefix("fatal: ").removeprefix("error: ")
    if line.startswith("unable to access '"):
        line = line.partition("': ")[2]
    return "".join(filter(str.isprintable, line))[:_MAX_REASON_LENGTH]
