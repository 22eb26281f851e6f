"""Each way by which a secret can reach an object that is no Secret."""

import pytest

from tests.support.files import write_tree
from tests.support.flux import config_map, resource, secret, unit
from tests.support.sops import SECRET_FIELDS, AgeKey

FROM_KEYS = {"substituteFrom": [{"kind": "Secret", "name": "keys"}]}


@pytest.fixture
def key(tool):
    return AgeKey(tool)


@pytest.fixture
def diff(git_repo, gitops, tool, key):
    """Everything that the three formats print."""

    def run(committed, changed, status=1):
        git_repo.commit(committed)
        write_tree(git_repo.path, changed)
        env = {"PATH": f"{tool('sops').parent}:/usr/bin:/bin", "SOPS_AGE_KEY": key.private}
        command = ("diff", "all", "root", "--base", "HEAD", "--decrypt", "-o")
        results = [
            gitops(*command, form, cwd=git_repo.path, env=env) for form in ("text", "markdown", "json")
        ]
        assert [result.returncode for result in results] == [status] * 3, results[0].stderr
        printed = "".join(result.stdout + result.stderr for result in results)
        assert "canary" not in printed.lower()
        return printed

    return run


def with_keys(**values):
    return {
        "root/units.yaml": unit("app", postBuild=FROM_KEYS),
        "root/keys.yaml": secret("keys", "flux-system", **values),
    }


def test_the_values_of_an_encrypted_env_file_and_patch(diff, key):
    def encrypted(word):
        return {
            "root/a.env": key.encrypt(f"WORD={word}-env\nOTHER=x\n", "dotenv"),
            "root/patch.yaml": key.encrypt(config_map("x", a=f"{word}-patch"), fields=SECRET_FIELDS),
        }

    files = {
        "root/kustomization.yaml": "resources: [x.yaml]\npatches: [{path: patch.yaml}]\n"
        "configMapGenerator: [{name: env, envs: [a.env]}]",
        "root/x.yaml": config_map("x"),
    }
    printed = diff(files | encrypted("canary-1"), encrypted("canary-2"))
    assert "data.WORD" in printed
    assert "~ ConfigMap/x changed" in printed


def test_a_secret_that_passes_through_a_config_map_to_another_unit(diff):
    relayed = {"substituteFrom": [{"kind": "ConfigMap", "name": "relay"}]}
    files = with_keys(WORD="canary-1") | {
        "root/last.yaml": unit("last", postBuild=relayed),
        "app/relay.yaml": config_map("relay", "flux-system", URL="db://${WORD}"),
        "last/x.yaml": config_map("x", a="${URL^^}"),
    }
    assert "ConfigMap/x changed" in diff(files, with_keys(WORD="canary-2"))


def test_a_decrypted_value_that_substitution_rewrites(diff, key):
    def encrypted(word):
        return {"app/x.yaml": key.encrypt(config_map("x", a=word), fields=SECRET_FIELDS)}

    files = with_keys(UNUSED="x")
    assert "data.a" in diff(files | encrypted("canary$$1"), encrypted("canary$$2"))
    assert "data.a uses ***" in diff(files, encrypted("a${canary}"), status=2)
    assert "malformed" in diff(files, encrypted("a${canary!"), status=2)


def test_errors_do_not_quote_a_secret(diff):
    files = with_keys(WORD="canary-1") | {"app/x.yaml": config_map("x")}
    changed = {"app/inner.yaml": unit("in-${WORD}", "./${WORD}", needs=["on-${WORD}"])}
    assert "no such folder: ***" in diff(files, changed, status=2)


def test_a_short_secret_is_hidden_where_it_went_and_leaves_the_rest_readable(diff):
    def app(image, name):
        spec = {"image": image, "login": name + "${PIN}x", "alone": name + " ${PIN}"}
        return {"app/x.yaml": resource("example.com/v1", "App", "web-1", spec=spec)}

    printed = diff(with_keys(PIN="1") | app("web:1.1", "ann"), app("web:1.2", "bob"))
    assert ("App/web-1 changed" in printed, "web:1.2" in printed) == (True, True)
    assert ("bob1x" in printed, "bob 1" in printed) == (False, False)


def test_a_file_that_holds_a_secret_still_shows_its_other_lines(diff):
    def app(level):
        return {"app/x.yaml": config_map("x", conf=f"password ${{WORD}}\nlevel {level}\n")}

    assert "+     level debug" in diff(with_keys(WORD="canary-1") | app("info"), app("debug"))


def test_a_value_that_a_replacement_copies_from_a_secret(diff, git_repo, gitops):
    files = {
        "root/kustomization.yaml": "resources: [s.yaml, x.yaml]\nreplacements:\n"
        "- source: {kind: Secret, fieldPath: stringData.word}\n"
        "  targets: [{select: {kind: ConfigMap}, fieldPaths: [data.a]}]",
        "root/s.yaml": secret("s", word="canary-1", user="grafana"),
        "root/x.yaml": config_map("grafana", a="b"),
    }
    assert "ConfigMap/grafana changed" in diff(files, {"root/s.yaml": secret("s", word="canary-2")})
    explained = gitops("explain", "ConfigMap/grafana", "--from", "root", cwd=git_repo.path)
    assert ("data.a" in explained.stdout, "canary" in explained.stdout) == (True, False)
