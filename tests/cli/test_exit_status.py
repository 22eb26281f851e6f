"""Status 1 means differences or violations, and nothing else."""

import os
import subprocess
import sys

from tests.conftest import run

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
