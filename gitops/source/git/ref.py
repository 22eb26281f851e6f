"""Which commit of a remote repository is wanted, and what the remote says it is now."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError, did_you_mean
from gitops.manifest.semver import all_highest, check_range
from gitops.source.git.clone import check_ref_name, is_commit_id
from gitops.source.git.remote import GitRemote

_PEELED = "^{}"


@dataclass(frozen=True, kw_only=True)
class GitRef:
    """As in Flux, each field wins over those above it. With none, it is the remote's HEAD.

    A commit that is given with a branch must be in that branch.
    """

    branch: str | None = None
    tag: str | None = None
    semver: str | None = None
    name: str | None = None
    commit: str | None = None

    def __post_init__(self) -> None:
        for name in filter(None, (self.branch, self.tag, self.full_name)):
            check_ref_name(name)
        if self.semver:
            check_range(self.semver)
        if self.commit and not is_commit_id(self.commit):
            raise GitopsError(f"{self.commit!r} is not a full commit id")

    @property
    def followed_branch(self) -> str:
        if self.commit:
            return ""
        if self.name:
            return self.name.removeprefix("refs/heads/") if self.name.startswith("refs/heads/") else ""
        return "" if self.tag or self.semver else self.branch or ""

    @property
    def is_tag(self) -> bool:
        if self.commit:
            return False
        return self.name.startswith("refs/tags/") if self.name else bool(self.tag or self.semver)

    @property
    def full_name(self) -> str:
        return (self.name or "").removesuffix(_PEELED)


class Resolved(NamedTuple):
    """What to fetch, what a revision calls it, and its id: an annotated tag's own, or else the commit's."""

    ref: str
    label: str | None
    id: str


def resolve(ref: GitRef, remote: GitRemote, deadline: Deadline) -> list[Resolved]:
    """One answer, or several where tags tie for the highest version."""

    def listing(option: str, *patterns: str) -> list[tuple[str, str]]:
        # With no repository, git reads no settings from whichever checkout we were started in.
        command = [f"--git-dir={os.devnull}", "ls-remote", option, "--", remote.url.address, *patterns]
        output = remote.ask(command, deadline=deadline).decode(errors="surrogateescape")
        lines = (line.partition("\t") for line in output.split("\n") if line)
        return [(name, value) for value, _, name in lines if not name.endswith(_PEELED)]

    def ids_of(space: str) -> dict[str, str]:
        return {name.removeprefix(f"refs/{space}/"): value for name, value in listing(f"--{space}")}

    if ref.commit:
        return [Resolved(ref.commit, ref.branch, ref.commit.lower())]
    if name := ref.full_name:
        ids = dict(listing("--quiet", name))
        if name not in ids:
            raise GitopsError(f"it has no ref {name!r}", hint="write it in full, as in refs/heads/main")
        return [Resolved(name, name, ids[name])]
    if ref.semver:
        ids = ids_of("tags")
        if not (tags := all_highest(ids, ref.semver)):
            raise GitopsError(f"it has no tag in the semver range {ref.semver!r}")
        return [Resolved(f"refs/tags/{tag}", tag, ids[tag]) for tag in tags]
    if name := ref.tag or ref.branch or "":
        kind, space = ("tag", "tags") if ref.tag else ("branch", "heads")
        ids = ids_of(space)
        if name not in ids:
            raise GitopsError(f"it has no {kind} {name!r}", hint=did_you_mean(name, ids))
        return [Resolved(f"refs/{space}/{name}", name, ids[name])]
    answers = [value for name, value in listing("--symref", "HEAD") if name == "HEAD"]
    if not answers or not is_commit_id(answers[-1]):
        raise GitopsError("it has no default branch", hint="name a branch, or push a first commit")
    branch = answers[0].removeprefix("ref: refs/heads/") if len(answers) > 1 else None
    return [Resolved("HEAD", branch, answers[-1])]
