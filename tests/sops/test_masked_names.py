"""Secrets in the names of objects and units, in previews that have no key."""

import pytest

from tests.support.flux import config_map, objects_in, secret, unit
from tests.support.sops import SECRET_FIELDS

WORDS = {"A": "firstword", "B": "secondword"}


@pytest.fixture
def files(fleet, age):
    """Two objects, and two units, whose names differ in their secrets alone."""
    here = {"namespace": fleet.namespace, "targetNamespace": fleet.namespace}
    variables = {"substituteFrom": [{"kind": "Secret", "name": "words"}]}
    return (
        fleet.unit("words", "keys")
        | fleet.unit("app", needs=["words"], postBuild=variables)
        | {
            "words/s.yaml": age.encrypt(secret("words", **WORDS), fields=SECRET_FIELDS),
            "app/one.yaml": config_map("c-${A}", k="1") + unit("u-${A}", "./a", needs=["u-${B}"], **here),
            "app/two.yaml": config_map("c-${B}", k="2"),
            "app/unit.yaml": unit("u-${B}", "./b", **here),
            "a/x.yaml": config_map("of-a", k="1"),
            "b/x.yaml": config_map("of-b", k="1"),
        }
    )


@pytest.mark.parametrize("command", ["all clusters/prod", "ks app --from clusters/prod -r --dry-run -n {}"])
def test_a_build_has_both_units(command, files, write_files, gitops, namespace):
    result = gitops("build", *command.format(namespace).split(), cwd=write_files(files))
    assert result.returncode == 0, result.stderr
    assert {"ConfigMap/of-a", "ConfigMap/of-b"} <= objects_in(result.stdout).keys()


def test_the_sandbox_applies_both_units_and_fails_no_namesake(files, write_files, gitops, namespace):
    files["clusters/prod/n.yaml"] = f"{{apiVersion: v1, kind: Namespace, metadata: {{name: {namespace}}}}}"
    result = gitops("sync", "--sandbox", "clusters/prod", cwd=write_files(files))
    assert result.returncode == 0, result.stderr
    assert "of-a created" in result.stdout
    assert "of-b created" in result.stdout
    assert "c-sops-placeholder unchecked" in result.stdout


def test_a_diff_takes_masked_names_for_the_live_ones_that_fit(files, fleet, age, write_files, gitops):
    fleet.give("keys", {"a.agekey": age.private})
    folder = write_files(files)
    assert gitops("sync", "clusters/prod", *fleet.server, cwd=folder).returncode == 0

    write_files({"b/x.yaml": config_map("of-b", k="2")})
    result = gitops("diff", "all", "clusters/prod", *fleet.server, cwd=folder)
    assert result.returncode == 1, result.stderr
    assert "of-b changed" in result.stdout
    assert not any(word in result.stdout + result.stderr for word in ("deleted", *WORDS.values()))

    (folder / "app/two.yaml").unlink()
    assert "deleted" in gitops("diff", "all", "clusters/prod", *fleet.server, cwd=folder).stdout


def test_a_unit_is_suspended_by_its_real_name(files, fleet, age, gitops):
    fleet.give("keys", {"a.agekey": age.private})
    assert fleet.sync(files).returncode == 0
    assert "real name" in gitops("suspend", "u-***", *fleet.server).stderr
    assert gitops("suspend", "u-firstword", *fleet.server).returncode == 0
    fleet.sync({"a/x.yaml": config_map("of-a", k="2"), "b/x.yaml": config_map("of-b", k="2")})
    assert (fleet.data("configmap", "of-a"), fleet.data("configmap", "of-b")) == ({"k": "1"}, {"k": "2"})
