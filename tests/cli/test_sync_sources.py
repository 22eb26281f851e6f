"""A source that cannot be trusted or entered, through the real command: nothing is applied or pruned."""

import base64
import json

import pytest

from tests.support.flux import config_map, resource
from tests.support.git_servers import *  # noqa: F403
from tests.support.git_servers import signed_commit


@pytest.fixture
def store(kubectl, namespace):
    def store(data):
        encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
        text = resource("v1", "Namespace", namespace) + resource(
            "v1", "Secret", "git", namespace, data=encoded
        )
        kubectl("apply", "-f-", input=text)

    return store


@pytest.fixture
def sync(gitops, kubeconfig, kubectl, namespace, tmp_path):
    """Gives the command's result, and the names of the ConfigMaps that the instance has applied."""

    def sync(**source):
        (config := tmp_path / "config.yaml").write_text(json.dumps({"source": source}))
        result = gitops("sync", "--config", config, "--prune", "--kubeconfig", kubeconfig, "-n", namespace)
        assert "Traceback" not in result.stderr
        names = kubectl("get", "configmaps", "-n", namespace, "-l", "sync.gitops/instance", "-o", "name")
        return result, names.stdout.split()

    return sync


def holding(name):
    return {"map.yaml": config_map(name)}


def assert_refused(outcome, cause):
    result, names = outcome
    assert (result.returncode, names) == (2, ["configmap/old"])
    assert cause in result.stderr.lower()


def test_a_changed_host_key(ssh_git, git_repo, store, sync):
    source = {"url": ssh_git.url_of(git_repo), "secretRef": {"name": "git"}}
    store(ssh_git.secret())
    git_repo.commit(holding("old"))
    assert sync(**source)[1] == ["configmap/old"]
    git_repo.commit(holding("new"))
    ssh_git.change_host_key()
    assert_refused(sync(**source), "host key")


def test_a_refused_login(https_git, git_repo, store, sync):
    https_git.login = "me:right-password"
    source = {"url": https_git.url_of(git_repo), "secretRef": {"name": "git"}}
    store(https_git.secret())
    git_repo.commit(holding("old"))
    assert sync(**source)[1] == ["configmap/old"]
    git_repo.commit(holding("new"))
    store(https_git.secret() | {"password": b"wrong-password"})
    assert_refused(outcome := sync(**source), "authentication failed")
    assert "wrong-password" not in outcome[0].stderr

    store(https_git.secret())
    assert sync(**source)[1] == ["configmap/new"]


def test_a_bad_signature(openpgp_signer, git_repo, store, sync, tmp_path):
    source = {"url": git_repo.url, "verify": {"secretRef": {"name": "git"}}}
    store(openpgp_signer.secret())
    signed_commit(git_repo, openpgp_signer, holding("old"))
    assert sync(**source)[1] == ["configmap/old"]
    signed_commit(git_repo, openpgp_signer, holding("new"))
    (tmp_path / "altered").write_text(git_repo.git("cat-file", "commit", "HEAD") + " again\n")
    altered = git_repo.git("hash-object", "-w", "-t", "commit", tmp_path / "altered")
    git_repo.git("push", "--force", "origin", f"{altered}:refs/heads/main")
    assert_refused(sync(**source), "bad signature")
