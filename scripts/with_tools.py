"""Run a command with this environment's `gitops` and the named tools first on PATH.

Usage: python scripts/with_tools.py TOOL... -- COMMAND...
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from gitops.cli.main import EXIT_ERROR, report
from gitops.manifest.errors import GitopsError
from gitops.sandbox.tools import find_tool


def main(arguments: list[str]) -> int:
    split = arguments.index("--")
    # Links, because a tool's own folder may hold another tool in the wrong version.
    with tempfile.TemporaryDirectory() as links:
        for name in arguments[:split]:
            Path(links, name).symlink_to(find_tool(name))
        path = os.pathsep.join([links, sysconfig.get_path("scripts"), *os.get_exec_path()])
        return subprocess.call(arguments[split + 1 :], env={**os.environ, "PATH": path})


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except GitopsError as error:
        report(error)
        sys.exit(EXIT_ERROR)
