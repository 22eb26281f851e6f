"""Finds the sandbox's servers, and the programs that tests and benchmarks run beside them."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from gitops.sandbox.install import Package, install

VERSION_TIMEOUT = 30


class Tool(NamedTuple):
    """Where a program comes from, and which copy on PATH may stand in for it.

    With `version_args` it is a reference that we are compared with, so only the package's version will
    do. With `beside` it counts only in the folder of that other program.
    """

    package: Package
    version_args: tuple[str, ...] = ()
    beside: str | None = None


KUBERNETES = Package("kubernetes-server", "1.34.3")
AGE = Package("age", "1.3.1")
GNUPG = Package("gnupg", "2.5.18")
OPENSSH = Package("openssh", "10.5p1")

TOOLS = {
    "etcd": Tool(Package("etcd", "3.4.16")),
    "kube-apiserver": Tool(KUBERNETES),
    "kube-controller-manager": Tool(KUBERNETES),
    # A lone kubectl is often a cloud vendor's wrapper, which calls a cluster even to print its version.
    "kubectl": Tool(
        Package("kubernetes-client", KUBERNETES.version), ("version", "--client"), beside="kube-apiserver"
    ),
    "kustomize": Tool(Package("kustomize", "5.8.1"), ("version",)),
    "flux": Tool(Package("flux", "2.8.8"), ("--version",)),
    "sops": Tool(Package("go-sops", "3.13.1")),
    "helm": Tool(Package("kubernetes-helm", "4.2.0")),
    "crane": Tool(Package("crane", "0.21.6")),
    "age": Tool(AGE),
    "age-keygen": Tool(AGE),
    "gpg": Tool(GNUPG, beside="gpg-agent"),
    "gpgconf": Tool(GNUPG, beside="gpg-agent"),
    "ssh": Tool(OPENSSH, beside="ssh-keygen"),
    "ssh-keygen": Tool(OPENSSH, beside="ssh"),
    "sshd": Tool(OPENSSH),
}


def find_tool(name: str) -> Path:
    """The program `name` of `TOOLS`: from PATH, or else from the user's cache, installed there once."""
    tool = TOOLS[name]
    for folder in os.get_exec_path():
        # A relative entry would let the repository that we stand in supply the program.
        if os.path.isabs(folder) and _holds(folder, name, tool):
            return Path(folder, name)
    return install(tool.package, program=name)


def _holds(folder: str, name: str, tool: Tool) -> bool:
    if not all(shutil.which(program, path=folder) for program in (name, tool.beside or name)):
        return False
    return not tool.version_args or _version(Path(folder, name), tool.version_args) == tool.package.version


def _version(program: Path, args: tuple[str, ...]) -> str | None:
    try:
        answer = subprocess.run(
            [program, *args], stdin=subprocess.DEVNULL, capture_output=True, timeout=VERSION_TIMEOUT
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"\d+\.\d+\.\d+", answer.stdout)
    return found[0].decode() if found else None
