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


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sync", "--nothing"], "no such option"),
        (["sync", ".", "--kubeconfig", ""], "--kubeconfig is empty"),
        (["sync", ".", "--context="], "--context is empty"),
        (["sync", "--url", "file:///none", "--branch", ""], "--branch is empty"),
        (["sync", "", "--config", "none.yaml"], "a path is empty"),
        (["prune", "--confirm", "--instance", ""], "--instance is empty"),
        (["diff", "all", "--base", ""], "--base is empty"),
        (["build", "all", "--config", ""], "--config is empty"),
        (["reconcile", "--timeout", "5"], "--timeout: not a duration"),
    ],
)
def test_a_wrong_option_is_an_error_like_any_other(gitops, tmp_path, words, message):
    result = gitops(*words, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"error: {message}" in result.stderr
