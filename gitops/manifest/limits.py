"""Bounds on input, set well above what real repositories hold. `docs/limits.md` states them."""

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_SYMLINK_HOPS = 40
MAX_SUBSTITUTION_DEPTH = 32
MAX_SUBSTITUTED_LENGTH = 16 * 1024 * 1024  # in one object
MAX_GLOB_LENGTH = 1000
MAX_UNITS = 20_000
MAX_UNIT_DEPTH = 50
MAX_YAML_DEPTH = 128
MAX_ALIAS_VALUES = 500_000
MAX_LIST_ITEMS = 3_000_000  # in one document; more than the quick route's longest can hold
MAX_GIT_OUTPUT_BYTES = 256 * 1024 * 1024
MAX_CLONE_BYTES = 2 * 1024 * 1024 * 1024
MAX_CACHE_BYTES = 4 * 1024 * 1024 * 1024
MAX_CACHE_DAYS = 30
MAX_COPIED_VALUES = 500_000  # in one copy, by a JSON patch, a replacement or a var
MAX_ADDED_VALUES = 8 * 1024 * 1024  # by all transformers of one kustomize build
MAX_BUILD_OBJECTS = 250_000  # objects and uses of bases in one kustomize build
MAX_BUILD_BYTES = 512 * 1024 * 1024
MAX_BASE_DEPTH = 100
MAX_RIVALS = 1_000_000  # comparisons in one merged list, of entries that repeat their key or lack it
MAX_CRD_FIELDS = 100_000
MAX_CONFIG_BYTES = 1024 * 1024
