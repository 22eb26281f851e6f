"""A shallow bare clone in the cache, which follows one ref of one repository."""

import re
from collections.abc import Callable
from contextlib import suppress

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_CLONE_BYTES
from gitops.source.cache_slot import Slot, disk_use
from gitops.source.deadline import Deadline
from gitops.source.git_objects import Objects
from gitops.source.git_process import GitFailedError, run_git, with_gitpython
from gitops.source.git_url import GitUrl

_FETCHED = "refs/gitops/fetched"
_MAX_PACKS = 24
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.logAllRefUpdates=false",
    # One pack a fetch, so that counting packs tells when to collect garbage.
    "fetch.unpackLimit=1",
    # Git's own housekeeping would detach itself, and outlive our lock.
    "gc.auto=0",
    "maintenance.auto=false",
)

# What git-check-ref-format forbids, and what would make an option or a refspec of a name.
_BAD_REF = re.compile(r"^$|^@$|^[-+/.]|[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$")


def is_commit_id(text: str) -> bool:
    return re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text) is not None


def check_ref_name(name: str) -> str:
    if _BAD_REF.search(name):
        raise GitopsError(f"{name!r} is not a valid name for a Git ref")
    return name


class Clone:
    """`ref` is a full commit id, or any name that `git fetch` accepts.

    Whatever goes wrong with the clone, such as a lock left by a killed git or a damaged pack, has
    one cure: start again.
    """

    def __init__(self, url: GitUrl, ref: str, *, timeout: float) -> None:
        self._url = url
        self._ref = ref.lower() if is_commit_id(ref) else check_ref_name(ref)
        self._timeout = timeout
        self._slot = Slot("git", url.address, self._ref)
        self._location = [f"--git-dir={self._slot.path}"]

    def fetch(self, deadline: Deadline, *, expected: str | None = None) -> str:
        """Bring the ref here, and return its commit. Needs no network when `expected` is already here."""
        expected = self._ref if is_commit_id(self._ref) else expected
        with self._slot.locked(deadline):
            try:
                if self._slot.path.exists():
                    with suppress(GitFailedError):
                        return self._update(deadline, expected)
                return self._start_again(self._ref, deadline, expected)
            except GitopsError:
                self._slot.discard()
                raise

    def objects(self, commit: str) -> Objects:
        """The objects of a fetched commit. They are fetched again if the cache loses or damages them."""

        def restore() -> None:
            deadline = Deadline(self._timeout)
            with self._slot.locked(deadline):
                self._start_again(commit, deadline, commit)

        return Objects(self._location, restore=restore)

    def _update(self, deadline: Deadline, expected: str | None) -> str:
        if expected and self._fetched(deadline) == expected:
            return expected
        commit = self._download(self._ref, deadline)
        if len(list(self._slot.path.glob("objects/pack/*.pack"))) > _MAX_PACKS:
            self._git("gc", "--quiet", "--prune=now", deadline=deadline)
        return commit

    def _start_again(self, ref: str, deadline: Deadline, expected: str | None) -> str:
        self._slot.create()
        algorithm = "sha256" if expected and len(expected) == 64 else "sha1"
        self._git(
            "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}", deadline=deadline
        )
        return self._download(ref, deadline)

    def _download(self, ref: str, deadline: Deadline) -> str:
        try:
            self._fetch("--depth=1", "--", self._url.address, f"+{ref}:{_FETCHED}", deadline=deadline)
        except GitFailedError as error:
            if "unadvertised object" not in error.cause:
                raise
            # An older server gives out a commit only as part of some ref's history.
            everything = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            self._fetch("--", self._url.address, *everything, deadline=deadline)
            self._git("update-ref", _FETCHED, ref, deadline=deadline)
        return self._fetched(deadline)

    def _fetch(self, *arguments: str, deadline: Deadline) -> None:
        plainly = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        command = [*self._options(), "fetch", *plainly, *arguments]
        ask_remote(self._url, command, deadline=deadline, watch=self._check_size)
        self._check_size()

    def _fetched(self, deadline: Deadline) -> str:
        return (
            self._git("rev-parse", "--verify", f"{_FETCHED}^{{commit}}", deadline=deadline).decode().strip()
        )

    def _git(self, *arguments: str, deadline: Deadline) -> bytes:
        return run_git([*self._options(), *arguments], deadline=deadline)

    def _options(self) -> list[str]:
        return [*self._location, *(word for setting in _SETTINGS for word in ("-c", setting))]

    def _check_size(self) -> None:
        if disk_use(self._slot.path) > MAX_CLONE_BYTES:
            raise GitopsError(f"the repository is larger than the limit of {MAX_CLONE_BYTES >> 20} MiB")


def ask_remote(
    url: GitUrl, arguments: list[str], *, deadline: Deadline, watch: Callable[[], None] | None = None
) -> bytes:
    """Run a git command that talks to `url`, with its credentials."""
    try:
        return run_git(
            [*url.options(), *arguments],
            deadline=deadline,
            env=url.environment(),
            launch=with_gitpython,
            watch=watch,
        )
    except GitFailedError as error:
        wants_login = error.cause.startswith(("could not read Username", "could not read Password"))
        raise GitFailedError(
            "the server asks for a login" if wants_login else url.redact(error.cause)
        ) from None


def cannot_fetch(url: GitUrl, error: GitopsError) -> GitopsError:
    return GitopsError(f"cannot fetch {url.address}: {error.cause}", hint=error.hint)
