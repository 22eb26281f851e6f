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
    shared = left[:start]
    number_so_far = shared[len(shared.rstrip("0123456789")) :]
    inside_number = bool(number_so_far.strip("0"))
    return -1 if _rank(left[start:], inside_number) < _rank(right[start:], inside_number) else 1


def _rank(rest: str, inside_number: bool) -> tuple[int, ...]:
    """How a key sorts, by what follows the part that it shares with another."""
    if not rest:
        return (0,)
    if rest[0].isalpha():
        return (2, ord(rest[0]))
    digits = list(takewhile(str.isdecimal, rest))
    number = int(inside_number)  # So that zeros count in the middle of a number.
    for digit in digits:
        number = (number * 10 + ord(digit) - ord("0") + 2**63) % 2**64 - 2**63  # Go's integers wrap.
    return (1, number, len(digits), ord(rest[0]))
