"""A verdict on one object, and the ways of reading a status that every rule shares."""

import textwrap
from enum import StrEnum
from typing import Any, NamedTuple

from gitops.manifest.objects import Body, mapping_at

MAX_MESSAGE_LENGTH = 300


class State(StrEnum):
    CURRENT = "current"
    IN_PROGRESS = "in progress"
    FAILED = "failed"


class Health(NamedTuple):
    """`message` is one bounded line. It may repeat what a controller wrote in a condition."""

    state: State
    message: str


def verdict(state: State, message: str) -> Health:
    """Cuts between words only, since redaction would not recognise half of a secret."""
    if len(message) > MAX_MESSAGE_LENGTH or not message.isprintable():
        start = "".join(char if char.isprintable() else " " for char in message[: 2 * MAX_MESSAGE_LENGTH])
        if len(start) < len(message):
            start = start.rpartition(" ")[0] + " ..."
        message = textwrap.shorten(start, MAX_MESSAGE_LENGTH, placeholder=" ...", break_on_hyphens=False)
    return Health(state, message)


def number_at(body: Body, path: str) -> int | None:
    """The whole number at a dotted path. None when something else, or nothing, is there."""
    *parents, name = path.split(".")
    value = mapping_at(body, *parents).get(name)
    return value if type(value) is int else None


def status_entries(body: Body, name: str) -> list[dict[str, Any]]:
    """The mappings in the list `status.<name>`."""
    entries = mapping_at(body, "status").get(name)
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def condition(body: Body, name: str, *statuses: str) -> dict[str, Any]:
    """The first condition of this type with one of `statuses`, or an empty mapping."""
    for entry in status_entries(body, "conditions"):
        if entry.get("type") == name and entry.get("status") in statuses:
            return entry
    return {}


def verdict_of_condition(state: State, entry: dict[str, Any]) -> Health:
    parts = (f"{entry['type']} is {entry['status']}", entry.get("reason"), entry.get("message"))
    return verdict(state, ": ".join(part for part in parts if part and isinstance(part, str)))


def stale_status(body: Body) -> Health | None:
    """A verdict when the status describes another generation of the object, and so says nothing."""
    generation = number_at(body, "metadata.generation")
    observed = number_at(body, "status.observedGeneration")
    if generation is None or observed is None or generation == observed:
        return None
    return verdict(State.IN_PROGRESS, f"its controller has seen generation {observed}, not {generation}")
