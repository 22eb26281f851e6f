"""Seeded random expressions give what the real flux gives."""

import random
import subprocess

import pytest

from tests.support.flux import objects_in, resource, unit

VALUES = {"WORD": "harbour-light-house", "BLANK": "", "ROUTE": "a/b/c.d", "COUNT": "4", "LOUD": "FOG-horn"}
GLOBS = ["*-", "-*", "*/", "/*", "h*", "*e", "?", "[a-h]", "[^a]*", "*.?", "a", "*"]


def expression(rng, depth=0):
    name = rng.choice([*VALUES, "GONE"])

    def word():
        return (
            expression(rng, depth + 1)
            if depth < 2 and rng.random() < 0.3
            else rng.choice(["a", "-", "light"])
        )

    forms = [
        lambda: "",
        lambda: rng.choice(["^", "^^", ",", ",,"]),
        lambda: rng.choice([":=", ":-", "=", ":+", ":?"]) + word() + rng.choice(["", "$$", word()]),
        lambda: (
            f":{rng.choice(['0', '3', '40', '${COUNT}', 'x'])}{rng.choice(['', ':2', ':40', ':${COUNT}'])}"
        ),
        lambda: rng.choice(["#", "##", "%", "%%"]) + rng.choice(GLOBS),
        lambda: (
            rng.choice(["/", "//", "/#", "/%"])
            + rng.choice([word(), "\\/", "h"])
            + "/"
            + rng.choice([word(), ""])
        ),
    ]
    return f"${{#{name}}}" if rng.random() < 0.05 else f"${{{name}{rng.choice(forms)()}}}"


@pytest.mark.parametrize("seed", range(3))
def test_random_expressions(seed, write_files, gitops, tool):
    rng = random.Random(seed)
    pieces = ["", "", "$$", "$WORD ", "x", "$(WORD)"]
    spec = {f"f{n}": f"<{rng.choice(pieces)}{expression(rng)}{rng.choice(pieces)}>" for n in range(400)}
    root = write_files(
        {
            "root/app.yaml": unit("app", postBuild={"substitute": VALUES}),
            "app/kiln.yaml": resource("pottery.example/v1", "Kiln", "kiln", spec=spec),
        }
    )
    flux = [
        tool("flux"),
        "build",
        "ks",
        "app",
        "--path",
        "app",
        "--kustomization-file",
        "root/app.yaml",
        "--dry-run",
    ]
    theirs = objects_in(subprocess.run(flux, cwd=root, capture_output=True, text=True, check=True).stdout)
    ours = objects_in(gitops("build", "all", "root", "--no-strict-substitute", cwd=root).stdout)
    assert {spec[key]: value for key, value in ours["Kiln/kiln"]["spec"].items()} == {
        spec[key]: value for key, value in theirs["Kiln/kiln"]["spec"].items()
    }
