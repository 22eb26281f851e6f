"""A kubeconfig's user, where the `kubernetes` library would read it otherwise than kubectl does."""

import os
import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gitops.manifest.objects import Body, mapping_at

_ISSUER_AUTHORITY = "idp-certificate-authority"


def as_kubectl_reads(user: Body, file: str | None) -> Body:
    """A copy of a user that `file` defines."""
    folder, user = Path(file or "").absolute().parent, dict(user)
    # A token file that can be read goes before the token.
    if user.get("tokenFile") and "token" in user:
        with suppress(OSError):
            user["token"] = (folder / user["tokenFile"]).read_text().strip() or user["token"]
    # The library would look beside the file that defines the cluster.
    if os.sep in (command := mapping_at(user, "exec").get("command") or ""):
        user["exec"] = {**user["exec"], "command": str(folder / command)}
    return user


def verify_issuer(user: Body, save: Callable[[], None]) -> Callable[[], None]:
    """With no authority named, the library would trust any server as the OIDC issuer, and send it the
    refresh token. This names the system's. The result stands in for `save`, and keeps that out of the file.
    """
    settings = mapping_at(user, "auth-provider", "config")
    if "idp-issuer-url" not in settings or {_ISSUER_AUTHORITY, f"{_ISSUER_AUTHORITY}-data"} & settings.keys():
        return save
    import certifi

    authorities = settings[_ISSUER_AUTHORITY] = ssl.get_default_verify_paths().cafile or certifi.where()

    def save_as_written() -> None:
        del settings[_ISSUER_AUTHORITY]
        try:
            save()
        finally:
            settings[_ISSUER_AUTHORITY] = authorities

    return save_as_written
