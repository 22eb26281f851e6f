import io
import json
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.manifest.errors import GitopsError
from gitops.sandbox.install import Package, install
from gitops.sandbox.tools import find_tool


@pytest.fixture(autouse=True)
def on_path(tmp_path, monkeypatch):
    """Starts from an empty cache and an empty PATH. on_path(name, says) puts a program there."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("GITOPS_CACHE_DIR", str(tmp_path / "cache"))

    def add(name, says=""):
        (folder / name).write_text(f"#!/bin/sh\n: > $0.ran\necho {says}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return add


@pytest.fixture(autouse=True)
def channel(tmp_path, monkeypatch):
    """A conda channel on disk in place of conda-forge. Its one package is kustomize."""
    folder = tmp_path / "channel" / "noarch"
    folder.mkdir(parents=True)
    index = {"name": "kustomize", "version": "5.8.1", "build": "0", "build_number": 0, "subdir": "noarch"}
    paths = {"paths_version": 1, "paths": [{"_path": "bin/kustomize", "path_type": "hardlink"}]}
    files = {
        "bin/kustomize": "installed",
        "info/index.json": json.dumps(index),
        "info/paths.json": json.dumps(paths),
    }
    archive_name = "kustomize-5.8.1-0.tar.bz2"
    with tarfile.open(folder / archive_name, "w:bz2") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    (folder / "repodata.json").write_text(json.dumps({"packages": {archive_name: index}}))
    monkeypatch.setattr("gitops.sandbox.install.CHANNEL", folder.parent.as_uri())


def test_a_server_comes_from_path(on_path):
    program = on_path("etcd")
    assert find_tool("etcd") == program


def test_a_reference_comes_from_path_in_the_right_version(on_path):
    program = on_path("kustomize", "v5.8.1")
    assert find_tool("kustomize") == program


@pytest.mark.parametrize("version", ["v5.4.2", "v5.8.10", "unknown"])
def test_a_reference_in_another_version_is_passed_over(on_path, version):
    on_path("kustomize", version)
    assert find_tool("kustomize").read_text() == "installed"


def test_the_current_folder_supplies_nothing(on_path, monkeypatch):
    monkeypatch.chdir(on_path("kustomize", "v5.8.1").parent)
    monkeypatch.setenv("PATH", ".:")
    assert find_tool("kustomize").read_text() == "installed"


def test_a_lone_kubectl_is_never_run(on_path):
    program = on_path("kubectl", "Client Version: v1.34.3")
    with pytest.raises(GitopsError, match="cannot install kubernetes-client"):
        find_tool("kubectl")
    assert not program.with_suffix(".ran").exists()
    on_path("kube-apiserver")
    assert find_tool("kubectl") == program


def test_many_callers_install_once(capsys):
    with ThreadPoolExecutor(4) as pool:
        contents = list(pool.map(lambda _: find_tool("kustomize").read_text(), range(4)))
    assert contents == ["installed"] * 4
    assert capsys.readouterr().err.count("installing kustomize") == 1


def test_an_interrupted_install_is_done_again():
    program = find_tool("kustomize")
    program.write_text("half")
    (program.parent.parent / ".complete").unlink()
    assert find_tool("kustomize").read_text() == "installed"


def test_a_package_without_the_program_is_an_error():
    with pytest.raises(GitopsError, match="has no program other"):
        install(Package("kustomize", "5.8.1"), program="other")


def test_names_the_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(GitopsError, match="etcd is not on PATH, and installing it needs the extra 'sandbox'"):
        find_tool("etcd")


def test_only_installing_needs_to_write_to_the_cache():
    program = find_tool("kustomize")
    prefix = program.parent.parent
    # A folder in the lock's place stops root too, which a file mode would not.
    lock = prefix.with_name(f"{prefix.name}.lock")
    lock.unlink()
    lock.mkdir()
    assert find_tool("kustomize") == program
    (prefix / ".complete").unlink()
    with pytest.raises(GitopsError, match="cannot write to the cache"):
        find_tool("kustomize")
