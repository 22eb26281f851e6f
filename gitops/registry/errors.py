"""The failures that a caller may want to tell apart."""

from gitops.manifest.errors import GitopsError


class UnavailableError(GitopsError):
    """The registry is unreachable, too slow, failing or limiting our rate. A later try may work."""


class NotFoundError(GitopsError):
    """The registry has no such repository, tag, digest or platform."""


class RefusedError(GitopsError):
    """The registry wants a login, or refuses the one that it got."""
