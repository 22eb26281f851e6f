import json
import random
import subprocess

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.semver import all_highest, highest

ORDERED = ["alpha", "alpha.1", "alpha.beta", "beta", "beta.2", "beta.11", "rc.1"]


def test_the_order_of_the_specification():
    versions = [*(f"1.0.0-{label}" for label in ORDERED), "1.0.0", "v1.9.0", "1.10.0+build", "v2025.02.03"]
    for count in range(1, len(versions) + 1):
        assert highest(reversed(versions[:count]), ">=0.0.0-0") == versions[count - 1]


def test_what_is_no_version_is_passed_over():
    assert (
        highest(["latest", "7", "7.1", "1.2.3.4", "V2.0.0", "\u0667.0.0", "9" * 5000 + ".0.0"], "*") is None
    )


def test_ties():
    assert all_highest(["1.0.0+b", "v1.0.0", "0.9.0"], "*") == ["1.0.0+b", "v1.0.0"]


@pytest.mark.parametrize("text", ["", "latest", "1.0 ||", ">=", "1.2.3.4", "1,,2", "==1", "1 - ", "1" * 2000])
def test_what_is_no_range(text):
    with pytest.raises(GitopsError, match="semver range"):
        highest([], text)


def test_ranges_agree_with_helm(tool, write_files):
    """Helm's semverCompare is Masterminds/semver."""
    chance = random.Random(1)

    def bound():
        # A wildcard in first place is compared alone: with a sign, Masterminds contradicts its own manual.
        numbers = [chance.choice("012"), *chance.choices("0012x*", k=chance.randint(0, 2))]
        suffix = chance.choice(["", "", "", "-0", "-rc.1", "+b"]) if len(numbers) == 3 else ""
        return chance.choice(["", "v"]) + ".".join(numbers) + suffix

    def term():
        sign = chance.choice(["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"])
        return sign + chance.choice(["", " "]) + bound()

    ranges = ["*", "x", "x.x.x", "*-0", ">=*", "~*"]
    ranges += [term() for _ in range(300)] + [f"{bound()} - {bound()}" for _ in range(30)]
    ranges += [chance.choice([" ", ", ", ",", " || "]).join([term(), term()]) for _ in range(150)]
    versions = [f"{a}.{b}.{c}{pre}" for a in "012" for b in "012" for c in "02" for pre in ("", "-rc.2")]
    chart = write_files(
        {
            "Chart.yaml": "{apiVersion: v2, name: ranges, version: 1.0.0}",
            "values.yaml": json.dumps({"ranges": ranges, "versions": versions}),
            "templates/answers.yaml": "answers: x{{ range $r := .Values.ranges }}"
            "{{ range $.Values.versions }}{{ semverCompare $r . | ternary 1 0 }}{{ end }}{{ end }}",
        }
    )
    output = subprocess.run([tool("helm"), "template", chart], capture_output=True, text=True, check=True)
    answers = output.stdout.split("answers: x")[1].strip()
    cases = [(text, version) for text in ranges for version in versions]
    pairs = zip(cases, answers, strict=True)
    assert [case for case, answer in pairs if bool(highest([case[1]], case[0])) != (answer == "1")] == []
