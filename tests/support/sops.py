"""Encrypting with the real sops, under a key made for the test."""

import re
import subprocess

SECRET_FIELDS = "^(data|stringData)$"


class AgeKey:
    def __init__(self, tool):
        self._sops = tool("sops")
        made = subprocess.run([tool("age-keygen")], capture_output=True, text=True, check=True).stdout
        self.private = re.search(r"AGE-SECRET-KEY-\w+", made)[0]
        self.public = re.search(r"age1\w+", made)[0]

    def encrypt(self, text, kind="yaml", fields=None):
        command = [self._sops, "--encrypt", "--age", self.public, "--input-type", kind, "--output-type", kind]
        command += ["--encrypted-regex", fields] if fields else []
        return subprocess.run(
            [*command, "/dev/stdin"], input=text, capture_output=True, text=True, check=True
        ).stdout
