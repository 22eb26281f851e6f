"""The folder that keeps what was fetched. Anything in it may be deleted at any time."""

import os
import sys
from pathlib import Path

from gitops.manifest.errors import GitopsError


def cache_dir(*parts: str) -> Path:
    """A folder that only this user can enter, under `$GITOPS_CACHE_DIR` or the user's cache."""
    folder = _root().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in Path(*parts).parts:
            folder /= name
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise unwritable(folder, error) from error
    return folder


def unwritable(folder: Path, error: OSError) -> GitopsError:
    return GitopsError(
        f"cannot write to the cache {folder}: {error.strerror}",
        hint="set GITOPS_CACHE_DIR to a folder that you can write to",
    )


def _root() -> Path:
    if chosen := os.environ.get("GITOPS_CACHE_DIR"):
        return Path(chosen)
    # The XDG specification says to ignore a relative path.
    if os.path.isabs(shared := os.environ.get("XDG_CACHE_HOME", "")):
        return Path(shared, "gitops")
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    return Path(os.path.expanduser(usual), "gitops")
