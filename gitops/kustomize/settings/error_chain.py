"""The chain of kustomizations in an error, also in one that is found now and perhaps raised later."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gitops.kustomize.settings.place import Place
from gitops.manifest.errors import GitopsError


def trace(error: GitopsError, place: Place, verb: str) -> GitopsError:
    """Blame the entry at `place`, or add it to the chain that led to what is blamed already."""
    location = place.location()
    if error.location in (None, location):
        return error.at(location)
    return error.via(f"{verb} {location}")


@contextmanager
def tracing(deferred: list[GitopsError], place: Place, verb: Callable[[], str]) -> Iterator[None]:
    """Trace what the block raises, and what it adds to `deferred`."""
    before = len(deferred)
    try:
        yield
    except GitopsError as error:
        raise trace(error, place, verb()) from None
    for later in deferred[before:]:
        trace(later, place, verb())
