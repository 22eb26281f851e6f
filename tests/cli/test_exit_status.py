"""Status 1 means differences or violations, and nothing else."""

import os
import resource
import subprocess
import sys

from tests.conftest import run
from tests.support.flux import config_map

CRASH = """
import sys
from gitops.cli.commands import config
from gitops.cli.main import main

config.schema.callback = lambda: {}["hunter" + "2"]
sys.argv[1:] = ["config", "schema"]
main()
"""


def test_a_crash_is_an_error_that_quotes_no_value():
    result = run([sys.executable, "-c", CRASH])
    assert result.returncode == 2
    assert result.stderr.endswith("error: internal error: KeyError\n")
    assert "hunter2" not in result.stderr


def test_a_reader_that_has_left_is_no_difference(gitops):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        result = gitops("config", "schema", capture_output=False, stdout=pipe, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (141, "")


def test_output_that_is_cut_short_is_an_error(gitops, write_files):
    folder = write_files({"app/a.yaml": config_map("a", text="x" * 200_000)})
    with open(folder / "out", "w") as out:
        result = gitops(
            *("build", "all", folder / "app"),
            env={"PYTHONUNBUFFERED": 1},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
            capture_output=False,
            stdout=out,
            stderr=subprocess.PIPE,
        )
    assert (result.returncode, result.stderr) == (2, "error: File too large\n")
