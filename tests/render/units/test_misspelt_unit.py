from tests.support.flux import unit


def test_a_misspelt_kustomization_is_refused(gitops, write_files):
    root = write_files({"all.yaml": unit("app").replace("kind: Kustomization", "kind: Kustomisation")})
    result = gitops("build", "all", root)
    assert result.returncode == 2
    assert "has no kind 'Kustomisation'" in result.stderr
