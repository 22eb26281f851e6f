"""Files for keys that a child program must read, and that must never reach a disk."""

import os
import sys
from contextlib import ExitStack

from gitops.manifest.errors import GitopsError

_CLOSE_ON_EXEC = 1


def memory_file(content: bytes, held: ExitStack) -> int:
    """The descriptor of a file with no name. It ends with `held`, or with this process however that ends."""
    if sys.platform != "linux":
        raise GitopsError("keys and certificates from a Secret need Linux, to keep them off the disk")
    import ctypes

    # Portable builds of Python, such as conda's, lack `os.memfd_create`.
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"gitops", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise GitopsError(f"cannot make a file in memory: {os.strerror(ctypes.get_errno())}")
    file = held.enter_context(os.fdopen(descriptor, "wb"))
    os.fchmod(descriptor, 0o600)
    file.write(content)
    file.flush()
    return descriptor
