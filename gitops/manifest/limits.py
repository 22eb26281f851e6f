"""Bounds on input, set well above what real repositories hold. `docs/limits.md` states them."""

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_SYMLINK_HOPS = 40
MAX_SUBSTITUTION_DEPTH = 32
MAX_SUBSTITUTED_LENGTH = 16 * 1024 * 1024  # in one object
MAX_UNITS = 20_000
MAX_UNIT_DEPTH = 50
