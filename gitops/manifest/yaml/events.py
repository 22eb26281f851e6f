"""libyaml's events, for the same texts that kustomize's parser accepts."""

import os
import re
from collections.abc import Callable
from typing import Any

from yaml import ScalarEvent
from yaml.cyaml import CParser  # type: ignore[attr-defined]

_LAST_COLON = re.compile(r":(?=[,\]}])")


def event_source(text: str) -> Callable[[], Any]:
    """What gives the next event each time that it is called, and None after the last.

    In brackets libyaml refuses a plain scalar that ends in a colon, as in `[a:, b:]`, where kustomize reads
    `a:`. So a word is put after such a colon for the parser, and taken out of what it reads. After a
    quoted key the word is a value by itself, and so becomes the empty one that was there.
    """
    word = os.urandom(8).hex()
    padded, found = _LAST_COLON.subn(f":{word}", text)
    next_event: Callable[[], Any] = CParser(padded).get_event

    def next_unpadded() -> Any:
        event = next_event()
        if type(event) is ScalarEvent:
            event.value = event.value.replace(word, "")
        return event

    return next_unpadded if found else next_event
