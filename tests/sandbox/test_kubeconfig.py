import pytest

from gitops.manifest.errors import GitopsError
from gitops.sandbox.kubeconfig import kubeconfig_text, published

OLD = kubeconfig_text(server="https://127.0.0.1:1", authority="b2xk", token="old").encode()
NEW = kubeconfig_text(server="https://127.0.0.1:2", authority="bmV3", token="new").encode()
MERGED = OLD.replace(b'"users": [', b'"users": [{"name": "production", "user": {"token": "old"}},')


@pytest.fixture
def path(tmp_path):
    return tmp_path / "kubeconfig"


@pytest.mark.parametrize("before", [b"", OLD], ids=["empty", "left by a dead sandbox"])
def test_replaces_a_file_with_nothing_to_lose(path, before):
    path.write_bytes(before)
    with published(NEW, path):
        assert path.read_bytes() == NEW
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("before", [MERGED, OLD + b"# mine\n", b"kind: Config\n", b"[]", b"\xff\xfe\x00"])
def test_keeps_any_other_file(path, before):
    path.write_bytes(before)
    with pytest.raises(GitopsError, match="already exists"), published(NEW, path):
        pass
    assert path.read_bytes() == before


def test_keeps_a_link(path):
    path.symlink_to("elsewhere")
    with pytest.raises(GitopsError, match="already exists"), published(NEW, path):
        pass
    assert path.is_symlink()


def test_keeps_the_file_of_a_running_sandbox(path):
    with published(OLD, path):
        with pytest.raises(GitopsError, match="still running"), published(NEW, path):
            pass
        assert path.read_bytes() == OLD


def test_keeps_a_file_that_was_changed_meanwhile(path):
    with published(OLD, path):
        path.write_bytes(MERGED)
    assert path.read_bytes() == MERGED


def test_names_a_missing_folder(path):
    with pytest.raises(GitopsError, match="folder does not exist"), published(NEW, path / "below"):
        pass
