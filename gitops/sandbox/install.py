"""Installs a package from conda-forge into the user's cache, once."""

import fcntl
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from gitops.manifest.errors import GitopsError
from gitops.source.cache import cache_dir, unwritable

CHANNEL = "conda-forge"
INSTALL_TIMEOUT = 900
# Written last, so that an interrupted install is done again and never used.
COMPLETE = ".complete"


class Package(NamedTuple):
    name: str
    version: str
    companions: tuple[str, ...] = ()  # packages that it needs and does not declare


def install(package: Package, *, program: str) -> Path:
    """The path of `program` in `package`. Safe to call from many processes at once: one installs."""
    # Conda writes the prefix into programs, so it must not pass through a link that may go.
    prefix = cache_dir("tools", "v1").resolve() / f"{package.name}-{package.version}"
    path = prefix / "bin" / program
    if not (prefix / COMPLETE).exists():
        try:
            _install_once(package, prefix, program)
        except OSError as error:
            raise unwritable(prefix.parent, error) from error
    if not path.exists():
        raise GitopsError(f"{prefix} has no program {program}", hint="delete that folder to install it again")
    return path


def _install_once(package: Package, prefix: Path, program: str) -> None:
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / COMPLETE).exists():
            shutil.rmtree(prefix, ignore_errors=True)
            _download(package, prefix, program)
            (prefix / COMPLETE).touch()


def _download(package: Package, prefix: Path, program: str) -> None:
    import asyncio

    try:
        import rattler
    except ImportError:
        raise GitopsError(
            f"{program} is not on PATH, and installing it needs the extra 'sandbox'",
            hint=f"install gitops with that extra, as in pip install '.[sandbox]', or put {program} on PATH",
        ) from None

    async def solve_and_install(downloads: Path) -> None:
        records = await rattler.solve(
            [CHANNEL],
            [f"{package.name} =={package.version}", *package.companions],
            gateway=rattler.Gateway(cache_dir=prefix.parent / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    print(f"installing {package.name} {package.version} from {CHANNEL} into {prefix}", file=sys.stderr)
    try:
        with tempfile.TemporaryDirectory(dir=prefix.parent, ignore_cleanup_errors=True) as downloads:
            asyncio.run(asyncio.wait_for(solve_and_install(Path(downloads)), INSTALL_TIMEOUT))
    except Exception as error:  # rattler's errors share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GitopsError(
            f"cannot install {package.name} {package.version} from {CHANNEL}: {cause}",
            hint=f"check the network, or put {program} on PATH",
        ) from None
