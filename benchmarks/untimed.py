"""Runs a command for what it prints."""

import subprocess

from benchmarks.measure import Command


def output_of(command: Command) -> str:
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
