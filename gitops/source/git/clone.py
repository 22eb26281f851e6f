"""A shallow bare clone in the cache, which follows one ref of one repository."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_CLONE_BYTES
from gitops.source.cache_slot import Slot, disk_use
from gitops.source.git.objects import Objects
from gitops.source.git.process import GitFailedError, run_git
from gitops.source.git.remote import GitRemote

_FETCHED = "refs/gitops/fetched"
_BRANCH = "refs/gitops/branch"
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


class Fetched(NamedTuple):
    """`id` is what the ref holds: an annotated tag's own id, or else `commit`."""

    id: str
    commit: str


class Clone:
    """`ref` is a full commit id, or any name that `git fetch` accepts. `within` is a branch that has it.

    Whatever goes wrong with the clone, such as a lock left by a killed git or a damaged pack, has
    one cure: start again.
    """

    def __init__(self, remote: GitRemote, ref: str, *, within: str | None = None, timeout: float) -> None:
        self._remote = remote
        self._within = within
        self._ref = ref.lower() if is_commit_id(ref) else check_ref_name(ref)
        self._timeout = timeout
        self._slot = Slot("git", *remote.cache_key, self._ref, within or "", lasting=not remote.has_secrets)
        self._location = [f"--git-dir={self._slot.path}"]

    def fetch(self, deadline: Deadline, *, expected: str | None = None) -> Fetched:
        """Bring the ref here. Needs no network when the id `expected` is already here."""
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

    def commit_times(self, ids: Mapping[str, str], deadline: Deadline) -> dict[str, int]:
        """When the commit of each ref in `ids` was made. It takes one request, and keeps nothing."""
        with self._slot.locked(deadline):
            try:
                self._create(deadline, next(iter(ids.values())))
                refspecs = "".join(f"+{ref}:{ref}\n" for ref in ids).encode()
                self._fetch(options=("--depth=1", "--stdin"), stdin=refspecs, deadline=deadline)
                # Of the two dates, an annotated tag has only the second.
                form = "--format=%(refname) %(committerdate:unix) %(*committerdate:unix) 0"
                lines = self._git("for-each-ref", form, deadline=deadline).decode().splitlines()
            finally:
                self._slot.discard()
        return {ref: int(time) for ref, time, *_ in map(str.split, lines)}

    def _update(self, deadline: Deadline, expected: str | None) -> Fetched:
        if expected and (fetched := self._fetched(deadline)).id == expected:
            return fetched
        fetched = self._download(self._ref, deadline)
        if len(list(self._slot.path.glob("objects/pack/*.pack"))) > _MAX_PACKS:
            self._git("gc", "--quiet", "--prune=now", deadline=deadline)
        return fetched

    def _start_again(self, ref: str, deadline: Deadline, expected: str | None) -> Fetched:
        self._create(deadline, expected)
        return self._download(ref, deadline)

    def _create(self, deadline: Deadline, expected: str | None) -> None:
        self._slot.create()
        algorithm = "sha256" if expected and len(expected) == 64 else "sha1"
        self._git(
            "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}", deadline=deadline
        )

    def _download(self, ref: str, deadline: Deadline) -> Fetched:
        if self._within:
            return self._download_branch(ref, deadline)
        try:
            self._fetch(f"+{ref}:{_FETCHED}", options=("--depth=1",), deadline=deadline)
        except GitFailedError as error:
            if "unadvertised object" not in error.cause:
                raise
            # An older server gives out a commit only as part of some ref's history.
            self._fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", deadline=deadline)
            self._git("update-ref", _FETCHED, ref, deadline=deadline)
        return self._fetched(deadline)

    def _download_branch(self, commit: str, deadline: Deadline) -> Fetched:
        """Only its history shows that a branch has a commit. Servers give out those of forks too."""
        self._fetch(f"+refs/heads/{self._within}:{_BRANCH}", deadline=deadline)
        try:
            self._git("merge-base", "--is-ancestor", commit, _BRANCH, deadline=deadline)
        except GitFailedError:
            raise GitopsError(f"the branch {self._within!r} has no commit {commit}") from None
        self._git("update-ref", _FETCHED, commit, deadline=deadline)
        return self._fetched(deadline)

    def _fetch(
        self, *refspecs: str, options: tuple[str, ...] = (), stdin: bytes = b"", deadline: Deadline
    ) -> None:
        plainly = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        # Without this, git skips the refs of a remote that is itself shallow, and still succeeds.
        options = ("--update-shallow", *options)
        command = [*self._options(), "fetch", *plainly, *options, "--", self._remote.url.address, *refspecs]
        self._remote.ask(command, deadline=deadline, stdin=stdin, watch=self._check_size)
        self._check_size()

    def _fetched(self, deadline: Deadline) -> Fetched:
        names = (_FETCHED, f"{_FETCHED}^{{commit}}")
        try:
            return Fetched(*self._git("rev-parse", *names, "--", deadline=deadline).decode().split()[:2])
        except GitFailedError:
            raise GitFailedError(f"{self._ref} does not name a commit") from None

    def _git(self, *arguments: str, deadline: Deadline) -> bytes:
        return run_git([*self._options(), *arguments], deadline=deadline)

    def _options(self) -> list[str]:
        return [*self._location, *(word for setting in _SETTINGS for word in ("-c", setting))]

    def _check_size(self) -> None:
        if disk_use(self._slot.path) > MAX_CLONE_BYTES:
            raise GitopsError(f"the repository is larger than the limit of {MAX_CLONE_BYTES >> 20} MiB")
