"""Finding secret values in text, so that they can be kept out of it."""

import base64
import json
import re
from collections.abc import Iterable

MASK = "**SOPS**"  # stands for a value that is encrypted, or that came from a Secret
REDACTED = "***"

# A mask can carry a tag, which differs when the ciphertext does.
TAGGED_MASK = re.compile(re.escape(MASK) + r"(?:#[0-9a-f]{12})?")


class Redactor:
    """Knows each value as it is, in base64 and as JSON escapes it."""

    def __init__(self, values: Iterable[str]) -> None:
        forms = {form for value in values if value.strip() for form in _forms(value)}
        self._forms = sorted(forms, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._forms)

    def finds(self, text: str) -> bool:
        return any(form in text for form in self._forms)

    def clean(self, text: str) -> str:
        present = [re.escape(form) for form in self._forms if form in text]
        return re.sub("|".join(present), REDACTED, text) if present else text


def _forms(value: str) -> tuple[str, ...]:
    encoded = base64.b64encode(value.encode(errors="replace")).decode()
    return value, value.strip(), encoded, json.dumps(value)[1:-1]
