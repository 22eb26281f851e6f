"""SOPS-encrypted values: finding them, masking them without a key, and decrypting them with one."""
