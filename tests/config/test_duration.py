import random

import pytest

from gitops.config.duration import parse_duration
from gitops.manifest.errors import GitopsError


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("1h30m", 5400), ("1.5d", 129600), (".5s", 0.5), ("1.m", 60), ("-2m", -120), ("5µs", 5e-6)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == pytest.approx(seconds)


def test_terms_add_up_in_any_order():
    rng = random.Random(1)
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
    for _ in range(200):
        terms = [(rng.randrange(1000) / 8, unit) for unit in rng.choices(list(units), k=rng.randint(1, 5))]
        text = "".join(f"{number}{unit}" for number, unit in terms)
        assert parse_duration(text) == pytest.approx(sum(number * units[unit] for number, unit in terms))


@pytest.mark.parametrize(
    "text", ["", "5", "m", "1 m", "1m\n", "1w", "1M", ".s", "1m-1s", "1e3s", "9" * 400 + "s"]
)
def test_refuses_the_rest(text):
    with pytest.raises(GitopsError, match="duration"):
        parse_duration(text)
