"""Completion, in the real shells."""

import os
import pty
import re
import select
import shlex
import subprocess
import sys

import pytest

from gitops.sandbox.install import Package, install

PATIENCE_SECONDS = 120
COMPLETIONS = {
    "gitops bui": "gitops build",
    "gitops images lo": "gitops images lock",
    "gitops build ks apps --dry": "gitops build ks apps --dry-run",
    "gitops diff all -o mark": "gitops diff all -o markdown",
    "gitops build all clu": "gitops build all clusters",
    "gitops sync clusters/pr": "gitops sync clusters/prod",
    "gitops explain --from clu": "gitops explain --from clusters",
    "gitops run --config set": "gitops run --config settings.yaml",
    "gitops status --kubeconfig set": "gitops status --kubeconfig settings.yaml",
}


@pytest.fixture
def place(tmp_path):
    """Where a shell starts: a small repository, an empty home, and `gitops` on PATH."""
    for folder in ("repository/clusters/prod", "bin", "home"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "repository/settings.yaml").touch()
    program = tmp_path / "bin/gitops"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m gitops "$@"\n')
    program.chmod(0o755)
    own = {"PATH": f"{program.parent}:{os.environ['PATH']}", "HOME": str(tmp_path / "home"), "TERM": "dumb"}
    kept = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    return {"cwd": tmp_path / "repository", "env": kept | own}


def read_until(terminal, pattern):
    seen = ""
    while not (found := re.search(pattern, seen, re.DOTALL)):
        assert select.select([terminal], [], [], PATIENCE_SECONDS)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found


def press_tab(shell, setup, place):
    """What each of the lines becomes. The marks are split by quotes, so that their echo does not count."""
    terminal, inner = pty.openpty()
    lines = {}
    with subprocess.Popen(
        shell, stdin=inner, stdout=inner, stderr=inner, start_new_session=True, **place
    ) as it:
        try:
            os.write(terminal, f"{setup}; PS1=REA''DY\n".encode())
            read_until(terminal, "READY")
            for typed in COMPLETIONS:
                os.write(terminal, f"{typed}\t\x01echo BEG''IN \x05 EN''D\n".encode())
                lines[typed] = read_until(terminal, "BEGIN (.*) END.*READY")[1]
        finally:
            it.kill()
            os.close(terminal)
            os.close(inner)
    return {typed: line.rstrip("/") for typed, line in lines.items()}


def test_bash(place):
    assert press_tab(["bash", "--norc", "-i"], 'eval "$(gitops completion bash)"', place) == COMPLETIONS


def test_zsh(place):
    zsh = install(Package("zsh", "5.9"), program="zsh")
    setup = 'bindkey -e; autoload -U compinit; compinit -u; eval "$(gitops completion zsh)"'
    assert press_tab([zsh, "-f", "-i"], setup, place) == COMPLETIONS


def test_fish(place):
    fish = install(Package("fish", "4.6.0"), program="fish")
    script = "gitops completion fish | source; for line in $argv; complete -C $line | head -n 1; end"
    offered = subprocess.check_output(
        [fish, "--no-config", "-c", script, *COMPLETIONS], text=True, timeout=PATIENCE_SECONDS, **place
    )
    words = [line.partition("\t")[0].rstrip("/") for line in offered.splitlines()]
    assert words == [line.split()[-1] for line in COMPLETIONS.values()]
