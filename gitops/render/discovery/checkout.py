"""Finding the root of the repository that holds a path on disk, and its addresses."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.manifest.limits import MAX_FILE_BYTES
from gitops.render.discovery.roots import declared_paths
from gitops.source.folder import FolderTree

_REMOTE_URL = re.compile(r"^\s*url\s*=\s*(\S+)", re.MULTILINE)
_COPIED_FOLDER = re.compile(rb"from: *[\"']@[\w-]+/([\w./-]+)/")
_PATHS_SAMPLED = 8


class Checkout(NamedTuple):
    tree: FolderTree
    path: str
    urls: tuple[str, ...]  # of its Git remotes
    branch: str = ""  # that is checked out


def open_checkout(path: str | os.PathLike[str], *, root: str | os.PathLike[str] | None = None) -> Checkout:
    """The repository around the folder `path`. Units' paths start from its root, and cannot leave it."""
    folder = Path(path).resolve()
    if not folder.is_dir():
        raise GitopsError(f"no such folder: {path}")
    top = git_top(folder)
    tree = FolderTree(root or _root_of(folder, top))
    return Checkout(tree, tree.path_of(folder), *(_remotes_and_branch(top) if top else ((), "")))


def open_surroundings(path: str | None, *, root: str | None) -> Checkout:
    """The repository around `path`, or else around the working directory."""
    checkout = open_checkout(path or root or ".", root=root)
    if path or root:
        return checkout
    top = Path.cwd() if checkout.tree.root == os.sep else Path(checkout.tree.root)
    here, start = Path.cwd(), _start_below(top)
    return open_checkout(here if here.is_relative_to(start) else start, root=start)


def git_top(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def _root_of(folder: Path, top: Path | None) -> Path:
    """The top of the Git checkout, or else the working directory, unless the units' paths start elsewhere."""
    usual = top or (Path.cwd() if Path.cwd() in folder.parents else Path(folder.anchor))
    candidates = [usual, *(above for above in (folder, *folder.parents) if not top or top in above.parents)]
    paths = list(islice(_unit_paths(folder), _PATHS_SAMPLED)) if len(candidates) > 1 else []
    return max(candidates, key=lambda root: sum(os.path.isdir(root / path) for _, path in paths))


def _start_below(top: Path) -> Path:
    """`top`, unless no unit's path starts there, as when one folder of it is published as an artifact."""
    votes: Counter[Path] = Counter()
    for file, path in _unit_paths(top):
        if any(part.startswith(".") for part in file.relative_to(top).parts):
            continue  # such as an archive of what was once deployed
        if os.path.isdir(top / path):
            return top
        votes.update(above for above in file.parents if top in above.parents and os.path.isdir(above / path))
    # Where paths start in several folders, these are projects of their own, and none stands for the whole.
    return next(iter(votes)) if len(votes) == 1 else top


def _unit_paths(folder: Path) -> Iterator[tuple[Path, str]]:
    """The folders that files name as units' paths, or copy into artifacts."""
    for file in folder.rglob("*.y*ml"):
        try:
            content = file.read_bytes() if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES else b""
        except OSError:
            continue  # the build reports it, if the file matters
        yield from ((file, path) for _, path in declared_paths(content) if path != ".")
        if b"ArtifactGenerator" in content:
            yield from ((file, os.fsdecode(path)) for path in _COPIED_FOLDER.findall(content))


def _remotes_and_branch(top: Path) -> tuple[tuple[str, ...], str]:
    """Read from the file, since starting Git would cost a preview more than its build."""
    try:
        git_folder = top / ".git"
        if git_folder.is_file():
            git_folder = top / git_folder.read_text().removeprefix("gitdir:").strip()
        head = (git_folder / "HEAD").read_text(errors="replace")
        if (git_folder / "commondir").exists():
            git_folder /= (git_folder / "commondir").read_text().strip()
        config = (git_folder / "config").read_text(errors="replace")
    except OSError:
        return (), ""
    sections = [section for section in config.split("[") if section.startswith("remote ")]
    urls = tuple(url for section in sections for url in _REMOTE_URL.findall(section))
    return urls, head.partition("ref: refs/heads/")[2].strip()
