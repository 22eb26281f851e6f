"""Fixtures that every test may use: the command, real tools, a real cluster and a real Git remote."""

import os
import secrets
import signal
import subprocess
import sys
from functools import cache

import pytest

from gitops.sandbox.cluster import Sandbox
from gitops.sandbox.tools import find_tool
from gitops.source.cache import cache_dir
from tests.support.files import write_tree
from tests.support.git_repo import GitRepo

pytest_plugins = ["tests.support.registry", "tests.support.running"]

COMMAND_TIMEOUT = 180
PROGRAMS_THAT_WE_CALL = ("sops", "helm")


def run(command, *, env=None, **options):
    """Run to the end with text output. `env` adds to the environment, and None there removes a name."""
    merged = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    defaults = {"capture_output": True, "encoding": "utf-8", "timeout": COMMAND_TIMEOUT}
    return subprocess.run([str(word) for word in command], env=merged, **{**defaults, **options})


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keep tests away from the developer's cache, clusters and Git settings. Installed tools are shared."""
    own_cache = tmp_path_factory.mktemp("cache")
    (own_cache / "tools").symlink_to(cache_dir("tools"))
    programs = tmp_path_factory.mktemp("programs")
    for name in PROGRAMS_THAT_WE_CALL:
        (programs / name).symlink_to(find_tool(name))
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(programs), prepend=os.pathsep)
        for name in [name for name in os.environ if name.startswith(("GIT_", "KUBERNETES_"))]:
            patch.delenv(name)
        patch.setenv("GITOPS_CACHE_DIR", str(own_cache))
        patch.setenv("KUBECONFIG", str(own_cache / "no-kubeconfig"))
        patch.setenv("KUBECACHEDIR", str(own_cache / "kubectl"))
        patch.setenv("DOCKER_CONFIG", str(own_cache / "no-docker"))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(scope="session")
def gitops():
    """gitops("build", "all", path, cwd=..., env=..., input=...) gives a CompletedProcess."""
    return lambda *args, **options: run([sys.executable, "-P", "-m", "gitops", *args], **options)


@pytest.fixture(scope="session")
def tool():
    """tool("kustomize") gives the program's path."""
    return cache(find_tool)


@pytest.fixture(scope="session")
def kubeconfig():
    """Of a cluster that the whole session shares, so keep to your own `namespace`. It runs no controllers."""
    with Sandbox() as sandbox:
        yield sandbox.kubeconfig


@pytest.fixture(scope="session")
def kubectl_for(tool):
    """kubectl_for(kubeconfig) gives what `kubectl` is, for a sandbox of the test's own."""

    def bind(kubeconfig):
        def kubectl(*args, check=True, **options):
            result = run([tool("kubectl"), "--kubeconfig", kubeconfig, *args], **options)
            assert not (check and result.returncode), result.stderr
            return result

        return kubectl

    return bind


@pytest.fixture(scope="session")
def kubectl(kubectl_for, kubeconfig):
    """kubectl("get", "ns", input=...) gives a CompletedProcess. It must succeed, unless check=False."""
    return kubectl_for(kubeconfig)


@pytest.fixture
def namespace():
    """A name that no other test uses. The namespace is not created."""
    return f"test-{secrets.token_hex(5)}"


@pytest.fixture
def write_files(tmp_path):
    """write_files({"a/b.yaml": text or bytes}) writes under `tmp_path` and returns it."""
    return lambda files: write_tree(tmp_path, files)


@pytest.fixture
def git_repo(tmp_path_factory):
    return GitRepo(tmp_path_factory.mktemp("git"))
