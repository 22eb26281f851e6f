import subprocess

import pytest

from tests.kustomize.samples import obj, stream

FILES = {
    "app/kustomization.yaml": "resources: [r.yaml]",
    "app/r.yaml": stream(
        obj("Namespace", "a"),
        obj("ConfigMap", "Größe", namespace="a", data={"greeting": "こんにちは"}),
        obj("Deployment", "web", api="apps/v1"),
    ),
    "reaching/kustomization.yaml": "resources: [../app/r.yaml]",
}


@pytest.fixture
def reference(tool):
    def build(*args):
        return subprocess.run(
            [tool("kustomize"), "build", *args], capture_output=True, check=True
        ).stdout.decode()

    return build


def test_it_prints_what_kustomize_prints_whatever_the_locale(gitops, write_files, reference):
    app = write_files(FILES) / "app"
    result = gitops("kustomize", cwd=app, env={"LC_ALL": "C", "PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stdout, result.stderr) == (0, reference(app), "")


def test_the_load_restrictor(gitops, write_files):
    root = write_files(FILES)
    refused = gitops("kustomize", "reaching", cwd=root)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith("error: reaching/kustomization.yaml:1: ../app/r.yaml is not in or below")
    assert (
        gitops("kustomize", "reaching", "--load-restrictor", "LoadRestrictionsNone", cwd=root).returncode == 0
    )


def test_output_to_a_file_and_to_a_folder(gitops, write_files, reference):
    root = write_files(FILES)
    for name in ("ours", "theirs"):
        (root / name).mkdir()
    gitops("kustomize", "app", "-o", "all.yaml", cwd=root)
    gitops("kustomize", "app", "-o", "ours", cwd=root)
    reference(root / "app", "-o", root / "theirs")
    ours, theirs = (
        {file.name: file.read_bytes() for file in (root / name).iterdir()} for name in ("ours", "theirs")
    )
    assert (ours, len(ours)) == (theirs, 3)
    assert (root / "all.yaml").read_bytes().decode() == reference(root / "app")


def test_an_objects_name_cannot_lead_out_of_the_output_folder(gitops, write_files):
    root = write_files({"kustomization.yaml": "configMapGenerator: [{name: a/../../b}]", "out/keep": ""})
    result = gitops("kustomize", "-o", "out", cwd=root)
    assert result.returncode == 2
    assert "cannot be part of a file name" in result.stderr


def test_a_url_as_the_target(gitops, git_repo, reference):
    git_repo.commit(FILES)
    assert gitops("kustomize", f"{git_repo.url}//app").stdout == reference(git_repo.path / "app")


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("gone", "no such folder: gone"),
        ("app/r.yaml", "is a file"),
        (".", "there is no kustomization.yaml in ."),
    ],
)
def test_a_wrong_target(gitops, write_files, target, message):
    result = gitops("kustomize", target, cwd=write_files(FILES))
    assert result.returncode == 2
    assert message in result.stderr
