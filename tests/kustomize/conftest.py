import subprocess
import textwrap

import pytest

from gitops.kustomize import Options, build
from gitops.manifest.errors import GitopsError
from gitops.manifest.yaml import write_documents
from gitops.source.folder import FolderTree


@pytest.fixture
def overlay(write_files, tmp_path, monkeypatch):
    """overlay(kustomization, {other files}) writes them dedented, and enters their folder."""

    def write(kustomization, files=None):
        everything = {"kustomization.yaml": kustomization, **(files or {})}
        monkeypatch.chdir(tmp_path)
        return write_files(
            {
                name: textwrap.dedent(text).removeprefix("\n") if isinstance(text, str) else text
                for name, text in everything.items()
            }
        )

    return write


@pytest.fixture
def built(overlay):
    """built(kustomization, files, **options) gives the manifests."""
    return lambda *files, **options: build(FolderTree(overlay(*files)), ".", Options(**options))


@pytest.fixture
def refusal(built):
    """refusal(kustomization, files, **options) gives the message of the error that the build must raise."""

    def refuse(*files, **options):
        with pytest.raises(GitopsError) as raised:
            built(*files, **options)
        return str(raised.value)

    return refuse


@pytest.fixture
def agreed(built, tool, tmp_path):
    """agreed(kustomization, files, **options) requires the real kustomize's bytes, and gives the bodies."""

    def compare(*files, **options):
        bodies = [manifest.body for manifest in built(*files, **options)]
        reference = subprocess.run([tool("kustomize"), "build", tmp_path], capture_output=True, check=False)
        assert reference.returncode == 0, reference.stderr.decode()
        assert write_documents(bodies) == reference.stdout.decode()
        return bodies

    return compare
