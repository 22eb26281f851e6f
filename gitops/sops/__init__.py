"""SOPS-encrypted values: finding them, and masking them without a key."""
