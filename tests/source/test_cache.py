import os
import time

import pytest

from gitops.manifest.deadline import Deadline
from gitops.manifest.errors import GitopsError
from gitops.source.cache import cache_dir
from gitops.source.cache_slot import Slot


def filled(key, *, size=0, days_idle=0):
    slot = Slot(key)
    with slot.locked(Deadline(60)):
        slot.create()
        (slot.path / "content").write_bytes(b"x" * size)
    os.utime(slot.path, (time.time() - days_idle * 86400,) * 2)
    return slot


def test_the_cache_is_private(tmp_path, monkeypatch):
    monkeypatch.delenv("GITOPS_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_dir("a", "b") == tmp_path / "gitops/a/b"
    assert {folder.stat().st_mode & 0o777 for folder in tmp_path.rglob("*")} == {0o700}


def test_an_unusable_cache_says_what_to_do(write_files, monkeypatch):
    monkeypatch.setenv("GITOPS_CACHE_DIR", str(write_files({"file": ""}) / "file"))
    with pytest.raises(GitopsError, match="set GITOPS_CACHE_DIR"):
        cache_dir("a")


def test_what_went_unused_longest_makes_room(monkeypatch):
    monkeypatch.setattr("gitops.source.cache_slot.MAX_CACHE_BYTES", 250)
    slots = [filled(f"idle {days}", size=100, days_idle=days) for days in (1, 3, 2)]
    filled("new")
    assert [slot.path.exists() for slot in slots] == [True, False, True]


def test_an_old_slot_goes_unless_it_is_locked():
    old = filled("old", days_idle=31)
    with old.locked(Deadline(60)):
        filled("new")
        assert old.path.exists()
    older = filled("older", days_idle=31)
    filled("newer")
    assert (old.path.exists(), older.path.exists()) == (True, False)


def test_waiting_for_a_lock_meets_the_deadline():
    with (
        Slot("a").locked(Deadline(60)),
        pytest.raises(GitopsError, match="timed out"),
        Slot("a").locked(Deadline(0.1)),
    ):
        pass
