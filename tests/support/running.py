"""Starting the real `gitops run`, and reading its log."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.flux import config_map, resource
from tests.support.waiting import eventually


class Running:
    def __init__(self, arguments, log_file, command="run"):
        self.log_file = log_file
        with log_file.open("w") as stderr:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gitops", command, *map(str, arguments)],
                env={**os.environ, "no_proxy": "127.0.0.1"},
                stdout=subprocess.PIPE,
                stderr=stderr,
            )

    def entries(self):
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]

    def logs(self, message, containing=""):
        """Wait for such an entry, and return the first."""

        def found():
            assert self.process.poll() is None, self.log_file.read_text()
            return [
                entry for entry in self.entries() if entry["message"] == message and containing in str(entry)
            ]

        return eventually(found)[0]

    def url(self, server):
        return f"http://127.0.0.1:{self.logs('listening', server)['port']}"

    def count(self, *messages):
        return sum(entry["message"] in messages for entry in self.entries())

    def stops_cleanly(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.process.communicate(timeout=60)[0] == b""
        assert self.process.returncode == 0
        assert "warning" not in [entry["level"] for entry in self.entries()]


@pytest.fixture
def start(kubeconfig, tmp_path):
    started = []

    def start(*arguments, kubeconfig=kubeconfig):
        started.append(Running([*arguments, "--kubeconfig", kubeconfig], tmp_path / f"log{len(started)}"))
        return started[-1]

    yield start
    for running in started:
        running.process.kill()
        running.process.communicate()


@pytest.fixture
def from_file(start, write_files, namespace):
    def from_file(text, **options):
        return start(
            "--config", write_files({"config.yaml": text}) / "config.yaml", "-n", namespace, **options
        )

    return from_file


@pytest.fixture
def app_value(kubectl, namespace):
    """The data of the ConfigMap that `app` describes; empty while there is none."""
    command = ("get", "configmap", "app", "-n", namespace, "--ignore-not-found", "-o", "jsonpath={.data.v}")
    return lambda: kubectl(*command).stdout


def settings(url, *, interval="200ms", immediately=True, level="debug", branch="main"):
    return f"""
source:
  url: {url}
  ref: {{branch: {branch}}}
  path: clusters/prod
scheduling:
  repeatInterval: {interval}
  beginImmediately: {str(immediately).lower()}
logLevel: {level}
http: {{port: 0}}
statusPage: {{port: 0}}
"""


def app(namespace, value):
    text = resource("v1", "Namespace", namespace) + config_map("app", namespace, v=value)
    return {"clusters/prod/app.yaml": text}


def settings_map(namespace, text):
    return resource("v1", "Namespace", namespace) + config_map("fleet", namespace, **{"config.yaml": text})
