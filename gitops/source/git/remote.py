"""A repository, and who we are when we talk to it."""

import hmac
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.manifest.redaction import Redactor
from gitops.source.git.credentials import GitCredentials
from gitops.source.git.process import GitFailedError, run_git, with_gitpython
from gitops.source.git.url import GitUrl

# Never stored, so that a folder's name in the cache cannot confirm a guess at a password.
_PROCESS_KEY = os.urandom(32)


@dataclass(frozen=True)
class GitRemote:
    """With `credentials`, or when `confined`, git gets nothing of this process's own identity."""

    url: GitUrl
    credentials: GitCredentials | None = None
    confined: bool = False

    def __post_init__(self) -> None:
        if self.confined and self.url.scheme not in ("https", "http", "ssh"):
            raise GitopsError("a tenant's Git URL must be https, http or ssh, and never a local path")

    @property
    def has_secrets(self) -> bool:
        return self.credentials is not None or self.url.username is not None

    @property
    def cache_key(self) -> tuple[str, ...]:
        """Differs for anyone whom the server might answer differently."""
        key = (self.url.address, "confined" if self.confined else "own")
        if not self.has_secrets:
            return key
        secrets = repr((astuple(self.url), self.credentials and astuple(self.credentials)))
        return (*key, hmac.digest(_PROCESS_KEY, secrets.encode(), "sha256").hex())

    def submodule(self, text: str) -> "GitRemote":
        """The repository that `.gitmodules` means by `text`. Credentials stay with their own server."""
        url = self.url.submodule(text)
        return GitRemote(url, self.credentials if url.server == self.url.server else None, self.confined)

    def ask(
        self,
        arguments: list[str],
        *,
        deadline: Deadline,
        stdin: bytes = b"",
        watch: Callable[[], None] | None = None,
    ) -> bytes:
        """Run a git command that talks to the repository."""
        url = self._with_login()
        with ExitStack() as files:
            changes: dict[str, str | None] = {}
            if self.credentials or self.confined:
                from gitops.source.git.login import login_environment

                changes = login_environment(url, self.credentials, files)
            try:
                return run_git(
                    [*url.options(), *arguments],
                    deadline=deadline,
                    stdin=stdin,
                    env=changes | url.environment(),
                    launch=with_gitpython,
                    watch=watch,
                    redact=lambda text: self._redactor(url).clean(url.redact(text)),
                )
            except GitFailedError as error:
                raise self._explained(error.cause, url) from None

    def cannot_fetch(self, error: GitopsError) -> GitopsError:
        return GitopsError(f"cannot fetch {self.url.address}: {error.cause}", hint=error.hint)

    def _with_login(self) -> GitUrl:
        """As in Flux, a token wins over a password, and the Secret over the URL."""
        url, credentials = self.url, self.credentials
        if credentials is None or url.scheme not in ("http", "https"):
            return url
        if credentials.bearer_token:
            return GitUrl(url.address)
        username = credentials.username or url.username
        if credentials.password and not username:
            raise credentials.error("HTTP needs the key username beside password")
        return replace(url, username=username, password=credentials.password or url.password)

    def _redactor(self, url: GitUrl) -> Redactor:
        login = f"{url.username}:{url.password or ''}" if url.username else ""
        return Redactor([login, self.credentials.bearer_token if self.credentials else ""])

    def _explained(self, cause: str, url: GitUrl) -> GitFailedError:
        has_token = bool(self.credentials and self.credentials.bearer_token)
        hint = f"check the Secret {self.credentials.name}" if self.credentials else None
        if cause.startswith(("could not read Username", "could not read Password")):
            if not has_token:
                elsewhere = "the server redirects to another, which asks for a login"
                return GitFailedError(elsewhere if url.username else "the server asks for a login", hint=hint)
            return GitFailedError("the server refused the login with bearerToken", hint=hint)
        if any(sign in cause for sign in ("Authentication failed", "Permission denied (", "error: 403")):
            return GitFailedError(f"the server refused the login: {cause}", hint=hint)
        if has_token and "returned error: 30" in cause:
            return GitFailedError(
                "the server redirects, and a bearerToken never follows a redirect",
                hint="use the address that it redirects to, which may only add .git",
            )
        about_keys = any(word in cause for word in ("host key", "ertificate", "TLS", "SSL"))
        return GitFailedError(cause, hint=hint if about_keys else None)
