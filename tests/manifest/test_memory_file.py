import os
from contextlib import ExitStack
from pathlib import Path

from gitops.manifest.memory_file import memory_file


def test_it_is_private_and_needs_no_help_from_the_os_module(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    with ExitStack() as held:
        descriptor = memory_file(b"key", held)
        path = Path(f"/proc/self/fd/{descriptor}")
        assert path.read_bytes() == b"key"
        assert os.readlink(path).startswith("/memfd:")
        assert path.stat().st_mode & 0o777 == 0o600
        assert not os.get_inheritable(descriptor)
    assert not path.exists()
