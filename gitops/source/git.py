"""A branch, tag or commit of a remote Git repository, fetched whenever it moves."""

import os
import threading
from dataclasses import dataclass

from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.source.clone import Clone, ask_remote, cannot_fetch, check_ref_name, is_commit_id
from gitops.source.commit import CommitTree
from gitops.source.deadline import Deadline
from gitops.source.git_url import GitUrl

DEFAULT_TIMEOUT_SECONDS = 60.0


@dataclass(frozen=True, kw_only=True)
class GitRef:
    """As in Flux, a commit wins over a tag, and a tag over a branch. With none, it is the remote's HEAD."""

    branch: str | None = None
    tag: str | None = None
    commit: str | None = None

    @property
    def followed_branch(self) -> str:
        return "" if self.commit or self.tag else self.branch or ""

    def __post_init__(self) -> None:
        for name in filter(None, (self.branch, self.tag)):
            check_ref_name(name)
        if self.commit and not is_commit_id(self.commit):
            raise GitopsError(f"{self.commit!r} is not a full commit id")


class GitSource:
    """`url` is the repository's address without credentials. `timeout` bounds one whole `fetch`."""

    def __init__(
        self, url: str, ref: GitRef | None = None, *, timeout: float = DEFAULT_TIMEOUT_SECONDS
    ) -> None:
        self._url = GitUrl.parse(url)
        self.url = self._url.address
        self.ref = ref or GitRef()
        self._timeout = timeout
        self._latest: tuple[str | None, CommitTree] | None = None
        self._lock = threading.Lock()

    def fetch(self) -> CommitTree:
        """The commit that the ref names now. While the ref stays put, it is the same object."""
        with self._lock:
            try:
                return self._fetch(Deadline(self._timeout))
            except GitopsError as error:
                raise cannot_fetch(self._url, error) from None

    def _fetch(self, deadline: Deadline) -> CommitTree:
        ref, name, commit = self._resolve(deadline)
        if self._latest and self._latest[0] == name and self._latest[1].commit == commit:
            return self._latest[1]
        clone = Clone(self._url, ref, timeout=self._timeout)
        commit = clone.fetch(deadline, expected=commit)
        tree = CommitTree(clone.objects(commit), commit, ref_name=name)
        self._latest = (name, tree)
        return tree

    def _resolve(self, deadline: Deadline) -> tuple[str, str | None, str]:
        """What to fetch, what to call it, and the commit that it names."""
        if self.ref.commit:
            return self.ref.commit, self.ref.branch, self.ref.commit.lower()
        if self.ref.tag:
            return self._resolve_name("tag", "tags", self.ref.tag, deadline)
        if self.ref.branch:
            return self._resolve_name("branch", "heads", self.ref.branch, deadline)
        lines = self._list_remote("--symref", "--", self.url, "HEAD", deadline=deadline)
        answers = [value for value, ref in lines if ref == "HEAD"]
        if not answers or not is_commit_id(answers[-1]):
            raise GitopsError("it has no default branch", hint="name a branch, or push a first commit")
        branch = answers[0].removeprefix("ref: refs/heads/") if len(answers) > 1 else None
        return "HEAD", branch, answers[-1]

    def _resolve_name(self, kind: str, space: str, name: str, deadline: Deadline) -> tuple[str, str, str]:
        prefix = f"refs/{space}/"
        lines = self._list_remote(f"--{space}", "--", self.url, deadline=deadline)
        commits = {ref.removeprefix(prefix): commit for commit, ref in lines}
        if name not in commits:
            known = (other for other in commits if not other.endswith("^{}"))
            raise GitopsError(f"it has no {kind} {name!r}", hint=did_you_mean(name, known))
        # An annotated tag is listed twice: as itself, and with ^{} as its commit.
        return prefix + name, name, commits.get(name + "^{}", commits[name])

    def _list_remote(self, *arguments: str, deadline: Deadline) -> list[tuple[str, str]]:
        # With no repository, git reads no settings from whichever checkout we were started in.
        output = ask_remote(
            self._url, [f"--git-dir={os.devnull}", "ls-remote", *arguments], deadline=deadline
        )
        lines = (line.partition("\t") for line in output.decode(errors="surrogateescape").split("\n") if line)
        return [(value, ref) for value, _, ref in lines]
