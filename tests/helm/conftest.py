import os

import pytest

from tests.support.files import write_tree
from tests.support.releases import expanded
from tests.support.web_server import WebServer


@pytest.fixture
def server(tmp_path):
    with WebServer(tmp_path) as serving:
        yield serving


class Project:
    """A Git checkout whose root path is `cluster`. `starts` counts the runs of the real helm."""

    def __init__(self, gitops, repo, helm, folder):
        self.gitops, self.repo, self.cache, self.log = gitops, repo, folder / "cache", folder / "starts"
        program = folder / "helm"
        program.write_text(f'#!/bin/sh\necho "$@" >> {self.log}\nexec {helm} "$@"\n')
        program.chmod(0o755)
        self.log.touch()
        self.env = {"GITOPS_CACHE_DIR": self.cache, "PATH": f"{folder}:{os.environ['PATH']}"}

    @property
    def starts(self):
        return self.log.read_text().splitlines()

    def write(self, *documents, files=()):
        write_tree(self.repo.path, {"cluster/all.yaml": "".join(documents), **dict(files)})

    def commit(self, *documents, files=()):
        self.write(*documents, files=files)
        self.repo.commit({})

    def run(self, *args):
        return self.gitops(*args, "--helm", cwd=self.repo.path, env=self.env)

    def build(self, *documents, files=()):
        self.write(*documents, files=files)
        return self.run("build", "all", "cluster")

    def objects(self, *documents, files=()):
        done = self.build(*documents, files=files)
        assert done.returncode == 0, done.stderr
        return expanded(done.stdout)

    def diff(self, *documents, files=(), output="text"):
        self.write(*documents, files=files)
        return self.run("diff", "all", "cluster", "--base", "HEAD", "-o", output)


@pytest.fixture
def project(gitops, git_repo, tool, tmp_path):
    return Project(gitops, git_repo, tool("helm"), tmp_path)
