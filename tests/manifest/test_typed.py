from typing import Annotated, Literal

import pytest

from gitops.manifest.errors import GitopsError, Location
from gitops.manifest.typed import Record, decode


class Ref(Record):
    branch: str | None = None


class Source(Record):
    url: str = ""
    ref: Ref | None = None


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        ({"branch": "main"}, "did you mean 'ref.branch'?"),
        ({"urll": "a"}, "did you mean 'url'?"),
        ({"ref": {"branch": 1.1}}, "put the value in quotes"),
        ({"url": True}, "put the value in quotes"),
        ({"url": []}, None),
    ],
)
def test_hints(value, hint):
    with pytest.raises(GitopsError) as raised:
        decode(value, Source, lambda _: Location("f"))
    assert raised.value.hint == hint


def test_an_unknown_value_lists_the_choices():
    class Choice(Record, frozen=True):
        mode: Annotated[Literal["apply", "observe"] | None, "a note"] = None

    with pytest.raises(GitopsError) as caught:
        decode({"mode": "Observe"}, Choice, lambda path: Location("a.yaml"))
    assert caught.value.hint == "use one of: apply, observe"
