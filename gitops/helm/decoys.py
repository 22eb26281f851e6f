"""Stand-ins for secret values that keep their shape, so that a chart treats them alike."""

import random
import re
import string
from bisect import bisect
from collections.abc import Iterable, Set
from os.path import commonprefix
from typing import Any

from gitops.helm.values import keys_in, map_keys
from gitops.manifest.objects import Body
from gitops.manifest.redaction import TAGGED_MASK

# What charts get for a mask, which would be no valid name, and unquoted no valid YAML. And a decoy for that.
UNKNOWN, OTHER_UNKNOWN = "unknownsecretvalue", "secondunknownvalue"

_ALPHABETS = (string.digits[1:], string.ascii_uppercase, string.ascii_lowercase)


class Decoys:
    """`made` maps each secret that was replaced to its decoy, both as text."""

    def __init__(self) -> None:
        self.made: dict[str, str] = {}

    def __call__(self, value: Any) -> Any:
        """A flag stays, since what it decides is the shape of the output."""
        if value is None or isinstance(value, bool) or not str(value).strip():
            return value
        text = str(value)
        if text == UNKNOWN:
            return value
        if text not in self.made:
            decoy = _scrambled(text)
            self.made[text] = decoy if decoy != text else "x" * len(text)
        return self.made[text] if isinstance(value, str) else _as_number(self.made[text])


class Aliases:
    """Stand-ins for the secrets in helm's arguments, which anyone on the machine can read.

    They are the same in each run, and as long as the secret where they can be, since charts cut names short.
    """

    def __init__(self, secrets: Iterable[str]) -> None:
        longest_first = sorted(secrets, key=lambda secret: (-len(secret), secret))
        self._aliases = {
            secret: f"zqx{index}qz".ljust(len(secret), "j") for index, secret in enumerate(longest_first)
        }

    def hide(self, text: str) -> str:
        pattern = "|".join(map(re.escape, self._aliases))
        return re.sub(pattern, lambda found: self._aliases[found[0]], text) if pattern else text

    def restore(self, text: str) -> str:
        for secret, alias in self._aliases.items():
            text = text.replace(alias, secret)
        return text


def with_key_decoys(
    values: Body, made: dict[str, str], secret_keys: Set[str], public_words: Set[str]
) -> tuple[Body, dict[str, str]]:
    """`values` and `Decoys.made`, with decoys for the keys that are data, such as tokens or users' names.

    A key that is made of `public_words`, as `password` is, may be what the chart looks for, and stays.
    """
    data = {key for key in secret_keys if not public_words >= words_in(key)}
    others = sorted({*keys_in(values), *public_words} - data)

    def decoy(key: str) -> str:
        # Charts go through a mapping by the order of its keys, so a decoy keeps its place among the others.
        place = bisect(others, key)
        neighbours = others[max(place - 1, 0) : place + 1]
        kept = 1 + max((len(commonprefix([key, other])) for other in neighbours), default=0)  # noqa: RUF071
        scrambled = key[:kept] + _scrambled(key[kept:])
        return scrambled if scrambled != key else f"{key}0"

    made = {key: decoy(key) for key in data} | made
    return map_keys(values, lambda key: made[key] if key in data else key), made


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def unmasked(value: Any) -> Any:
    return TAGGED_MASK.sub(UNKNOWN, value) if isinstance(value, str) else value


def _scrambled(text: str) -> str:
    return re.sub(r"[^\W_]", _other_character, text)


def _other_character(found: re.Match[str]) -> str:
    digits, upper, lower = _ALPHABETS
    alphabet = digits if found[0].isdigit() else upper if found[0].isupper() else lower
    return random.choice(alphabet.replace(found[0], ""))


def _as_number(text: str) -> Any:
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?\d+\.\d+", text) else text
