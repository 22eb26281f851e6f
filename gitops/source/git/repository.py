"""A branch, tag or commit of a remote Git repository, fetched whenever it moves."""

import threading

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.source.git.clone import Clone, Fetched
from gitops.source.git.commit import CommitTree
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.ref import GitRef, Resolved, resolve
from gitops.source.git.remote import GitRemote
from gitops.source.git.signatures import Verification
from gitops.source.git.submodules import submodule_opener
from gitops.source.git.url import GitUrl

__all__ = ["GitRef", "GitSource"]

DEFAULT_TIMEOUT_SECONDS = 60.0


class GitSource:
    """`url` is the repository's address without credentials. `timeout` bounds one whole `fetch`.

    With `submodules`, each is fetched when something in it is first read. A `confined` source is a
    tenant's: it is on a server, and has neither this process's identity nor what others have fetched.
    """

    def __init__(
        self,
        url: str,
        ref: GitRef | None = None,
        *,
        credentials: GitCredentials | None = None,
        verification: Verification | None = None,
        submodules: bool = False,
        confined: bool = False,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        self._remote = GitRemote(GitUrl.parse(url), credentials, confined)
        self.url = self._remote.url.address
        self.ref = ref or GitRef()
        self._url_with_login = url
        if verification and verification.of_tag and not self.ref.is_tag:
            raise GitopsError(
                f"the verification mode {verification.mode} needs a ref that is a tag",
                hint="use ref.tag, ref.semver or a ref.name under refs/tags/, or the mode HEAD",
            )
        self._verification = verification
        self._open_submodule = submodule_opener(self._remote, timeout) if submodules else None
        self._timeout = timeout
        self._latest: tuple[list[Resolved], CommitTree] | None = None
        self._lock = threading.Lock()

    def again(self, *, verification: Verification | None, submodules: bool) -> "GitSource":
        """The same ref of the same repository, with the same login."""
        return GitSource(
            self._url_with_login,
            self.ref,
            credentials=self._remote.credentials,
            verification=verification,
            submodules=submodules,
            confined=self._remote.confined,
            timeout=self._timeout,
        )

    def fetch(self) -> CommitTree:
        """The commit that the ref names now. While the ref stays put, it is the same object."""
        with self._lock:
            try:
                return self._fetch(Deadline(self._timeout))
            except GitopsError as error:
                raise self._remote.cannot_fetch(error) from None

    def _fetch(self, deadline: Deadline) -> CommitTree:
        answers = resolve(self.ref, self._remote, deadline)
        if self._latest and self._latest[0] == answers:
            return self._latest[1]
        wanted = self._newest(answers, deadline)
        branch = self.ref.branch if self.ref.commit else None
        clone = Clone(self._remote, wanted.ref, within=branch, timeout=self._timeout)
        fetched = clone.fetch(deadline, expected=wanted.id)
        self._verify(clone, fetched, wanted, deadline)
        tree = CommitTree(
            clone.objects(fetched.commit),
            fetched.commit,
            ref_name=wanted.label,
            open_submodule=self._open_submodule,
        )
        # If the ref moved between the two requests, the answers do not describe this tree.
        self._latest = (answers, tree) if fetched.id == wanted.id else None
        return tree

    def _newest(self, answers: list[Resolved], deadline: Deadline) -> Resolved:
        """As in Flux, the latest commit decides among tags of one version."""
        if len(answers) == 1:
            return answers[0]
        scratch = Clone(self._remote, "refs/gitops/ties", timeout=self._timeout)
        times = scratch.commit_times({answer.ref: answer.id for answer in answers}, deadline)
        return max(answers, key=lambda answer: (times[answer.ref], answer.ref))

    def _verify(self, clone: Clone, fetched: Fetched, wanted: Resolved, deadline: Deadline) -> None:
        if self._verification is None:
            return
        objects = clone.objects(fetched.id).blobs([fetched.id, fetched.commit])
        if self._verification.of_tag:
            tag = wanted.ref.removeprefix("refs/tags/")
            annotation = None if fetched.id == fetched.commit else objects[fetched.id]
            by_version = bool(self.ref.semver and not self.ref.name)
            self._verification.check_tag(tag, annotation, deadline, same_name=by_version)
        if self._verification.of_commit:
            self._verification.check_commit(fetched.commit, objects[fetched.commit], deadline)
