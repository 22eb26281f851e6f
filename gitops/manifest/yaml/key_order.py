"""The natural order in which kustomize prints keys: punctuation, then numbers by value, then letters."""

from collections.abc import Iterable
from functools import cmp_to_key
from itertools import takewhile


def sort_keys(keys: Iterable[str]) -> list[str]:
    """Some sets have no order (`a2`, `a10`, `a1b`). kustomize's then varies by run; ours does not."""
    ordered = sorted(keys)
    if not "".join(ordered).isalpha():
        ordered.sort(key=cmp_to_key(_compare))
    return ordered


def _compare(left: str, right: str) -> int:
    start, end = 0, min(len(left), len(right))
    while start < end and left[start] == right[start]:
        start += 1
    shared, left, right = left[:start], left[start:], right[start:]
    zeros_count = "0" in (left[:1], right[:1]) and shared.rstrip("0")[-1:].isdecimal()
    return -1 if _rank(left, zeros_count) < _rank(right, zeros_count) else 1


def _rank(rest: str, zeros_count: bool) -> tuple[int, ...]:
    """How a key sorts, by what follows the part that it shares with another."""
    if not rest:
        return (0,)
    if rest[0].isalpha():
        return (2, ord(rest[0]))
    digits = list(takewhile(str.isdecimal, rest))
    number = int(zeros_count)  # In the middle of a number, a zero is no padding.
    for digit in digits:
        number = (number * 10 + ord(digit) - ord("0") + 2**63) % 2**64 - 2**63  # Go's integers wrap.
    return (1, number, len(digits), ord(rest[0]))
