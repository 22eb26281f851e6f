"""What a newcomer sees: the list of commands, and the answer to a wrong one."""

import pytest


def test_the_help_lists_each_command_once_with_its_whole_summary(gitops):
    listing = gitops("--help", env={"COLUMNS": 80}).stdout.partition("Preview a repository:")[2]
    assert "..." not in listing
    for name in ("build", "sync", "status", "completion"):
        assert listing.count(f"\n  {name} ") == 1


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("biuld", "did you mean 'build'?"),
        ("bootstrap github", "try `gitops install`"),
        ("images lst", "did you mean 'list'?"),
        ("diff clusters/prod", "use `gitops diff all PATH` or `gitops diff kustomization NAME`"),
        ("zzz", "no such command 'zzz'\n"),
    ],
)
def test_a_wrong_command_gets_a_hint(gitops, line, hint):
    result = gitops(*line.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert hint in result.stderr


def test_ks_has_the_help_of_kustomization(gitops):
    assert "Build the Flux Kustomization NAME" in gitops("build", "ks", "--help").stdout
