"""All that one sops process is given to decrypt with."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Access:
    # The kinds of key, as a document's metadata names them, that sops may try.
    kinds: frozenset[str]
    # The only Vault that the token may go to. None leaves that to the document.
    vault_address: str | None = None
    environment: Mapping[str, str] = field(repr=False)
    # Each variable is set to the path of a file in memory that has this content.
    files: Mapping[str, bytes] = field(repr=False)
    # OpenPGP secret keys, without armor.
    pgp_keys: bytes = field(repr=False)
