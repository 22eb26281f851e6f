import os
import signal
import stat
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from tests.support.waiting import eventually


@pytest.fixture
def started(tmp_path):
    """`gitops sandbox`, once its API server runs, in an environment that would mislead its servers."""
    kubeconfig = tmp_path / "kubeconfig"
    # Too long for a socket's address.
    scratch = tmp_path / ("long name " * 12).strip()
    scratch.mkdir()
    misleading = {"HTTPS_PROXY": "http://[", "ETCD_DATA_DIR": str(tmp_path / "etcd"), "TMPDIR": str(scratch)}
    command = [sys.executable, "-m", "gitops", "sandbox", "--kubeconfig", kubeconfig]
    with psutil.Popen(
        command, env={**os.environ, **misleading}, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            eventually(lambda: any(child.name() == "kube-apiserver" for child in process.children()))
            yield SimpleNamespace(
                process=process, children=process.children(), kubeconfig=kubeconfig, scratch=scratch
            )
        finally:
            if process.poll() is None:
                process.kill()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def left_nothing(started):
    return all(map(is_gone, started.children)) and not list(started.scratch.iterdir())


def test_serves_on_one_loopback_port_until_stopped(started, kubectl_for):
    eventually(started.kubeconfig.exists)
    assert stat.S_IMODE(started.kubeconfig.stat().st_mode) == 0o600
    assert "default" in kubectl_for(started.kubeconfig)("get", "namespaces").stdout
    listening = [
        (child.name(), connection.laddr.ip)
        for child in started.children
        for connection in child.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listening == [("kube-apiserver", "127.0.0.1")]

    started.process.terminate()
    assert started.process.wait() == 0
    assert left_nothing(started)
    assert not started.kubeconfig.exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_cleans_up_when_stopped_while_starting(started, stop):
    started.process.send_signal(stop)
    assert "Traceback" not in started.process.communicate()[1]
    assert left_nothing(started)


def test_leaves_no_orphan_when_killed(started):
    started.process.kill()
    assert eventually(lambda: left_nothing(started))


def test_reports_a_server_that_dies(started):
    next(child for child in started.children if child.name() == "etcd").kill()
    assert "error: the sandbox's etcd stopped" in started.process.communicate()[1]
    assert started.process.returncode == 2
    assert left_nothing(started)


def test_refuses_an_existing_kubeconfig(gitops, write_files):
    file = write_files({"config": "apiVersion: v1\nkind: Config\n"}) / "config"
    result = gitops("sandbox", "--kubeconfig", file)
    assert result.returncode == 2
    assert "already exists" in result.stderr
    assert file.read_text() == "apiVersion: v1\nkind: Config\n"
