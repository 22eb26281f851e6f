"""Patterns leave the files that the real flux leaves."""

import random
import subprocess
import tarfile

import pytest

from gitops.render.sources.ignore_patterns import Patterns

FILES = ["a.yaml", "b.yaml", "a/a.yaml", "a/b/b.yaml", "a/b/a/b/a.yaml", "b/b.yaml", "b/a/a.yaml", "ab/a"]
GLOBS = ["a", "b", "*", "*", "**", "**", "*.yaml", "?", "a*", "[ab]", "[!a]", "[^a]", "**.yaml", ".", "\\a"]
CHOSEN = ["/*", "a/*", "*\n!a/*", "/*\n!/a/", "/", "!", "a\\", "[z-a]", "[a", "a/**.yaml", "/**", "a ", "#a"]


def random_patterns(seed):
    rng = random.Random(seed)

    def line():
        globs = "/".join(rng.choices(GLOBS, k=rng.randint(1, 3)))
        return rng.choice(["", "", "/", "!", "!/"]) + globs + rng.choice(["", "", "/"])

    return "\n".join(line() for _ in range(rng.randint(1, 4)))


@pytest.mark.parametrize("text", [*CHOSEN, *map(random_patterns, range(25))])
def test_the_same_files_as_in_an_artifact(text, write_files, tool):
    root = write_files({f"source/{file}": "" for file in FILES})
    command = ["build", "artifact", "--path", "source", "--ignore-paths", text.replace("\n", ",")]
    subprocess.run([tool("flux"), *command], cwd=root, check=True, capture_output=True)
    with tarfile.open(root / "artifact.tgz") as artifact:
        theirs = {member.name for member in artifact if member.isfile()}
    assert {file for file in FILES if not Patterns(text, ".", "").verdict(file)} == theirs


def test_many_stars_do_not_hang():
    assert Patterns("*a" * 30 + "*b", ".", "").verdict("a" * 200) is None
