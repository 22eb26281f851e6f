"""A name for this process, from which another on the same machine can tell that it has died."""

import os
import secrets
import socket
from pathlib import Path

_SEPARATOR = "_"


def new_identity() -> str:
    """Host, boot id, pid namespace, pid, start time, and a random part for where those cannot be had."""
    pid = os.getpid()
    return _SEPARATOR.join([*_place(), str(pid), _status(pid)[1], secrets.token_hex(4)])


def has_died(identity: str) -> bool:
    """True only with proof. Nothing is known of a process on another machine or in another container."""
    parts = identity.rsplit(_SEPARATOR, 5)
    place = _place()
    if len(parts) != 6 or not all(parts) or parts[:3] != place or not parts[3].isdecimal():
        return False
    pid, started = int(parts[3]), parts[4]
    try:
        os.kill(pid, 0)  # /proc may hide the processes of other users.
    except ProcessLookupError:
        return True
    except (PermissionError, OverflowError):
        pass
    state, now_started = _status(pid)
    return state == "Z" or now_started not in ("", started)


def _place() -> list[str]:
    """Where a pid means one process. Parts are empty where there is no /proc of our own pid namespace."""
    host = socket.gethostname()
    try:
        if os.readlink("/proc/self") == str(os.getpid()):
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            return [host, boot, str(os.stat("/proc/self/ns/pid").st_ino)]
    except OSError:
        pass
    return [host, "", ""]


def _status(pid: int) -> tuple[str, str]:
    """The state and the start time, fields 3 and 22 in proc(5). Empty when they cannot be read."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
        return fields[0], fields[19]
    except (OSError, IndexError):
        return "", ""
