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
