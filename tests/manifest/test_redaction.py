import pytest

from gitops.manifest.redaction import Redactor, words_around


@pytest.mark.parametrize(
    ("secrets", "text", "cleaned"),
    [
        (["canary"], "xcanaryx Y2FuYXJ5", "x***x ***"),
        (["abcdefgh", "efghijkl"], "<abcdefghijkl>", "<***>"),
        (["1"], "apps/v1 web-1 1.2 pin 1.", "apps/v1 web-1 1.2 pin ***."),
        (["abc"], "abc", "***"),
        (["a@b"], "xa@bx", "x***x"),
        (["first line of a long key\nsecond\n"], "  first line of a long key\n", "  ***\n"),
        (["", " "], "a b", "a b"),
        (["https://a", "https://b", "https://abc"], "https://c https://abc https://a", "https://c *** ***"),
    ],
)
def test_cleaning(secrets, text, cleaned):
    redactor = Redactor(secrets)
    assert redactor.clean(text) == cleaned
    assert bool(redactor) == redactor.finds(text) == (text != cleaned)


def test_the_words_that_a_short_secret_became_part_of():
    assert words_around(["1"], "v1 pin1x", besides="v1 pin${PIN}x") == {"pin1x"}


def test_one_redactor_can_build_on_another():
    shared = Redactor(["shared-secret"])
    assert Redactor(["own-secret"], also=shared).clean("own-secret, shared-secret") == "***, ***"
    assert Redactor([], also=shared)
    assert not Redactor([], also=Redactor([]))
