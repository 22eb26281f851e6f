import json

import pytest

from tests.support.files import write_tree
from tests.support.flux import config_map, resource, secret, unit
from tests.support.sops import SECRET_FIELDS, AgeKey

FILES = {
    "root/units.yaml": unit("app") + unit("other"),
    "app/x.yaml": config_map("x", "n", a="1"),
    "other/y.yaml": config_map("y", "n"),
}


@pytest.fixture
def diff(git_repo, gitops):
    def run(committed, changed, *args, status=1, command=("all", "root"), **options):
        git_repo.commit(committed)
        write_tree(git_repo.path, changed)
        result = gitops("diff", *command, "--base", "HEAD", *args, cwd=git_repo.path, **options)
        assert result.returncode == status, result.stderr
        assert "canary" not in result.stdout + result.stderr
        return result

    return run


def verdicts(result):
    return {f"{one['kind']}/{one['name']}": one["change"] for one in json.loads(result.stdout)["differences"]}


def test_no_change_is_status_0(diff):
    result = diff(FILES, {"README.md": "unrelated"}, status=0)
    assert (result.stdout, result.stderr) == ("", "no differences\n")


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_an_error_is_not_summed_up_as_no_differences(diff, output):
    result = diff(FILES, {"app/x.yaml": "a: ["}, "-o", output, status=2)
    assert result.stderr.endswith("incomplete after 1 error\n")
    assert "no differences" not in result.stdout + result.stderr


def test_changes_show_field_by_field(diff):
    result = diff(FILES, {"app/x.yaml": config_map("x", "n", a="2"), "other/y.yaml": ""})
    assert result.stdout.splitlines() == [
        "# flux-system/app",
        "~ ConfigMap/n/x changed",
        "    data.a",
        '-     "1"',
        '+     "2"',
        "# flux-system/other",
        "- ConfigMap/n/y deleted",
    ]


def test_json_has_patches_and_markdown_has_diff_blocks(diff):
    changed = {"app/x.yaml": config_map("x", "n", a="2")}
    (difference,) = json.loads(diff(FILES, changed, "-o", "json").stdout)["differences"]
    assert difference["patch"] == [{"op": "replace", "path": "/data/a", "value": "2"}]
    assert '```diff\n  data.a\n-   "1"\n+   "2"\n```' in diff(FILES, changed, "-o", "markdown").stdout


def test_an_object_that_moves_between_units_is_neither_deleted_nor_created(diff):
    result = diff(FILES, {"app/y.yaml": FILES["other/y.yaml"], "other/y.yaml": ""}, "-o", "json")
    assert verdicts(result) == {"ConfigMap/y": "changed"}


def test_a_unit_that_breaks_shows_no_deletions(diff):
    result = diff(FILES, {"other/y.yaml": "a: [", "app/x.yaml": config_map("x", "n")}, "-o", "json", status=2)
    assert verdicts(result) == {"ConfigMap/x": "changed"}
    assert "other/y.yaml" in json.loads(result.stdout)["errors"][0]


def test_a_unit_that_is_mended_is_not_compared(diff):
    result = diff(FILES | {"other/y.yaml": "a: ["}, FILES, "-o", "json", status=0)
    assert verdicts(result) == {"ConfigMap/y": "not compared"}
    assert "HEAD:other/y.yaml" in result.stderr


def test_a_generated_object_is_followed_through_its_new_hash(diff):
    generator = "configMapGenerator: [{name: env, literals: [A=%s]}]"
    result = diff({"root/kustomization.yaml": generator % 1}, {"root/kustomization.yaml": generator % 2})
    assert result.stderr == "1 changed\n"
    assert "data.A" in result.stdout


def test_one_unit_by_name_in_a_repository_below_the_checkouts_top(diff):
    nested = {f"fleet/{name}": text for name, text in FILES.items()}
    changed = {"fleet/app/x.yaml": config_map("x", "n"), "fleet/other/y.yaml": ""}
    result = diff(nested, changed, "-o", "json", command=("ks", "app", "--from", "fleet/root"))
    assert verdicts(result) == {"ConfigMap/x": "changed"}


def test_a_secret_variable_shows_as_a_change_and_never_as_a_value(diff):
    files = {
        "root/units.yaml": unit("app", postBuild={"substituteFrom": [{"kind": "Secret", "name": "keys"}]}),
        "root/keys.yaml": secret("keys", "flux-system", WORD="CANARY-1"),
        "app/inner.yaml": unit("inner", postBuild={"substitute": {"HANDED": "${WORD}"}}),
        "inner/x.yaml": config_map("x", url="db://${HANDED,,}"),
    }
    result = diff(files, {"root/keys.yaml": secret("keys", "flux-system", WORD="CANARY-2")}, "-o", "json")
    assert set(verdicts(result)) == {"Secret/keys", "Kustomization/inner", "ConfigMap/x"}
    assert "CANARY" not in result.stdout


def test_encrypted_values_are_compared_only_with_keys(diff, tool):
    key = AgeKey(tool)
    volume = {"volumes": [{"name": "v", "secret": {"secretName": "env"}}]}
    files = {
        "root/kustomization.yaml": "resources: [s.yaml, pod.yaml]\n"
        "secretGenerator: [{name: env, envs: [a.env]}]",
        "root/pod.yaml": resource("v1", "Pod", "p", spec=volume),
    }

    def encrypted(word):
        return {
            "root/a.env": key.encrypt("WORD=canary\n", "dotenv"),
            "root/s.yaml": key.encrypt(secret("s", word=word), fields=SECRET_FIELDS),
        }

    without_keys = diff(files | encrypted("canary-1"), encrypted("canary-2"), "-o", "json", status=0)
    assert list(verdicts(without_keys).values()) == ["not compared"] * 3

    env = {"PATH": f"{tool('sops').parent}:/usr/bin:/bin", "SOPS_AGE_KEY": key.private}
    with_keys = diff(files | encrypted("canary-1"), encrypted("canary-2"), "-o", "json", "--decrypt", env=env)
    assert verdicts(with_keys) == {"Secret/s": "changed"}


def test_an_unknown_commit_is_an_error(diff):
    assert "has no commit 'nope'" in diff(FILES, {}, "--base", "nope", status=2).stderr


def test_a_value_that_becomes_encrypted_is_not_compared(diff, tool):
    plain = config_map("x", a="canary")
    encrypted = AgeKey(tool).encrypt(plain, fields=SECRET_FIELDS)
    result = diff({"root/x.yaml": plain}, {"root/x.yaml": encrypted}, "-o", "json", status=0)
    assert verdicts(result) == {"ConfigMap/x": "not compared"}


TWO_OWNERS = FILES | {"other/x.yaml": config_map("x", "n", a="other")}


def test_a_conflict_that_the_base_has_does_not_fail_another_change(diff):
    result = diff(TWO_OWNERS, {"other/y.yaml": config_map("y", "n", b="1")})
    assert "warning: flux-system/other: as at the base: " in result.stderr


@pytest.mark.parametrize("committed", [FILES, TWO_OWNERS])
def test_a_conflict_that_the_change_makes_or_touches_is_an_error(diff, committed):
    assert "is also owned" in diff(committed, {"other/x.yaml": config_map("x", "n", a="3")}, status=2).stderr


@pytest.mark.parametrize("command", [("all", "root"), ("ks", "app")])
@pytest.mark.parametrize("broken", ["root/units.yaml", "middle/units.yaml"])
def test_nothing_is_deleted_or_changed_behind_a_broken_ancestor(diff, command, broken):
    files = FILES | {
        "root/units.yaml": unit("fleet", "./root") + unit("middle"),
        "middle/units.yaml": unit("app"),
    }
    result = diff(files, {broken: "a: [\n"}, command=command, status=2)
    assert result.stdout == ""
    assert f"{broken}:1: invalid YAML" in result.stderr


@pytest.mark.parametrize("output", ["text", "markdown"])
def test_kinds_of_one_name_are_shown_with_their_group(diff, output):
    def gateway(group, port):
        return {
            f"app/{group}.yaml": resource(f"{group}.example/v1", "Gateway", "web", "n", spec={"port": port})
        }

    changed = gateway("b", 2) | {"app/x.yaml": config_map("x", "n", a="2")}
    shown = diff(FILES | gateway("a", 1) | gateway("b", 1), changed, "-o", output).stdout
    assert "Gateway.b.example/n/web changed" in shown
    assert "ConfigMap/n/x changed" in shown


def test_a_cause_that_units_share_is_said_once(diff):
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "live"}]}
    units = [unit(name, postBuild=post_build) + unit(f"far-{name}", source=name) for name in "abc"]
    files = {f"{name}/c.yaml": config_map(name, "n", key=f"${{{name}}}") for name in "abc"}
    variables, sources, _hint, _summary = diff(
        files | {"root/units.yaml": "".join(units)}, {}, status=0
    ).stderr.splitlines()
    assert "flux-system/a and 2 more units" in variables
    assert variables.endswith(": a, b, c")
    assert sources.endswith(", ".join(f"GitRepository/flux-system/{name}" for name in "abc"))
