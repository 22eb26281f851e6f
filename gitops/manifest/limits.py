"""Bounds on input, set well above what real repositories hold. `docs/limits.md` states them."""

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_SYMLINK_HOPS = 40
