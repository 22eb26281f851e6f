"""Runs the sops program. Data goes through pipes only, and none of it enters an error."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from typing import Literal

from gitops.manifest.errors import GitopsError

Format = Literal["binary", "dotenv", "ini", "json", "yaml"]

TIMEOUT_SECONDS = 120

# sops's exit statuses. Its own words can quote the document, so they are never passed on.
_NO_KEY = 128
_DAMAGED = frozenset({24, 25})
_KEY_NAME = re.compile(r"^\s*([\w:/@.+-]+): FAILED$", re.MULTILINE)


class Sops:
    """`environment` is all that the program gets; None gives it ours, and so the user's own keys."""

    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        self._environment = environment

    def decrypt(self, content: bytes, stored: Format, wanted: Format) -> bytes:
        program = shutil.which("sops")
        if program is None:
            raise GitopsError("decrypting needs the sops program, which is not on PATH")
        # As in Flux, the MAC is not checked: kustomize and people change the plain fields that it covers.
        # Each value is still authenticated, together with its place in the document.
        command = [program, "--config", os.devnull, "--decrypt", "--ignore-mac"]
        command += ["--input-type", stored, "--output-type", wanted, "/dev/stdin"]
        try:
            result = subprocess.run(
                command, input=content, capture_output=True, env=self._environment, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise GitopsError(f"sops did not finish within {TIMEOUT_SECONDS}s") from None
        except OSError as error:
            raise GitopsError(f"cannot run {program}: {error.strerror}") from None
        if result.returncode:
            raise _failure(result.returncode, result.stderr.decode(errors="replace"))
        return result.stdout


def _failure(status: int, complaint: str) -> GitopsError:
    if status == _NO_KEY:
        keys = ", ".join(_KEY_NAME.findall(complaint))
        return GitopsError(
            "cannot decrypt: none of the available keys fits",
            hint=f"it is encrypted for {keys}" if keys else None,
        )
    if status in _DAMAGED:
        return GitopsError("cannot decrypt: the ciphertext is damaged, or was moved to another field")
    return GitopsError(
        f"cannot decrypt: sops does not accept this as an encrypted document (status {status})"
    )
