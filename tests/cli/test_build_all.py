import json
import os

import pytest

from tests.support.flux import config_map, git_repository, objects_in, resource, secret, unit

OWNER = "kustomize.toolkit.fluxcd.io/name"


@pytest.fixture
def build(write_files, gitops):
    def run(files, *args, status=0):
        result = gitops("build", "all", "root", *args, cwd=write_files(files))
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        result.objects = objects_in(result.stdout) if "json" not in args else {}
        return result

    return run


def variables_from(*sources, **inline):
    return {"substitute": inline, "substituteFrom": [{"kind": kind, "name": name} for kind, name in sources]}


def test_units_are_found_recursively_and_printed_in_dependency_order(build):
    result = build(
        {
            "root/units.yaml": unit("apps", needs=["infra"]) + unit("infra"),
            "apps/web.yaml": unit("web", targetNamespace="shop"),
            "web/deep/page.yml": config_map("page"),
            "infra/dns.yaml": config_map("dns"),
        }
    )
    owners = {name: body["metadata"]["labels"][OWNER] for name, body in result.objects.items()}
    assert list(owners.items()) == [
        ("Kustomization/apps", "flux-system"),
        ("Kustomization/infra", "flux-system"),
        ("ConfigMap/dns", "infra"),
        ("Kustomization/web", "apps"),
        ("ConfigMap/page", "web"),
    ]
    assert result.objects["ConfigMap/page"]["metadata"]["namespace"] == "shop"


def test_a_bootstrapped_repository_takes_its_root_spec_from_itself(build):
    patch = {"target": {"kind": "ConfigMap"}, "patch": "- {op: add, path: /data/patched, value: here}"}
    result = build(
        {
            "root/flux-system/gotk-sync.yaml": git_repository("fleet", "ssh://git@git.example/team/fleet")
            + unit("fleet", "./root", source="fleet", patches=[patch]),
            "root/rest.yaml": config_map("top", a="b") + unit("app", source="fleet"),
            "app/one.yaml": config_map("one"),
        }
    )
    assert result.objects["ConfigMap/top"]["data"] == {"a": "b", "patched": "here"}
    assert result.objects["ConfigMap/top"]["metadata"]["labels"][OWNER] == "fleet"
    assert result.stdout.count("name: top\n") == result.stdout.count("name: one\n") == 1


def test_a_foreign_source_is_not_mistaken_for_this_repository(build):
    files = {
        "root/units.yaml": git_repository("other", "https://git.example/else/other")
        + unit("x", "./", source="other"),
        "elsewhere/one.yaml": config_map("foreign"),
    }
    assert "--local-sources GitRepository/flux-system/other=" in build(files, status=2).stderr
    assert (
        "ConfigMap/foreign"
        in build(files, "--local-sources", "GitRepository/flux-system/other=elsewhere").objects
    )


def test_a_broken_unit_is_reported_and_the_rest_is_printed(build):
    result = build(
        {
            "root/units.yaml": unit("bad") + unit("good") + unit("typo", prun=True) + unit("gone"),
            "bad/x.yaml": "a: b\n  c: [\n",
            "good/x.yaml": config_map("fine"),
        },
        status=2,
    )
    assert "ConfigMap/fine" in result.objects
    assert "error: flux-system/bad: bad/x.yaml:2: " in result.stderr
    assert "root/units.yaml:43: unknown field spec.prun\n  did you mean 'prune'?" in result.stderr
    assert "root/units.yaml:52: no such folder: gone" in result.stderr


def test_missing_dependencies_cycles_and_overlaps_are_named(build):
    units = unit("a", needs=["b"]) + unit("b", needs=["a"]) + unit("c", needs=["bb"])
    role = "rbac.authorization.k8s.io/v1", "ClusterRole", "reader"
    result = build(
        {
            "root/units.yaml": units,
            "a/x.yaml": config_map("same", "n", k="v") + resource(*role, "stray", rules=[]),
            "b/x.yaml": config_map("same", "n", k="v"),
            "c/x.yaml": resource(*role, rules=[{"verbs": ["get"]}]),
        },
        status=2,
    )
    assert "dependency cycle: flux-system/a -> flux-system/b -> flux-system/a" in result.stderr
    assert "depends on flux-system/bb, which no rendered unit declares" in result.stderr
    assert "ConfigMap/n/same is shared with" in result.stderr
    assert "reader: is also owned by" in result.stderr


def test_every_missing_dependency_is_reported_and_the_first_few_get_a_hint(build):
    needs = ["app0x"] * 3 + [f"app{number}y" for number in range(20)]
    files = {f"app{number}/x.yaml": config_map(f"c{number}", "n") for number in range(len(needs))}
    units = "".join(unit(f"app{number}", needs=[need]) for number, need in enumerate(needs))
    result = build(files | {"root/units.yaml": units}, status=2)
    assert result.stderr.count("which no rendered unit declares") == 23
    assert result.stderr.count("did you mean") == 12


def test_variables_come_from_a_unit_that_is_declared_later(build):
    post_build = variables_from(("ConfigMap", "first"), ("ConfigMap", "second"), INLINE="inline")
    result = build(
        {
            "root/units.yaml": unit("app", postBuild=post_build) + unit("settings"),
            "app/x.yaml": config_map("x", v="${A} ${B} ${INLINE} ${C}", text="${LINES}"),
            "settings/x.yaml": config_map(
                "first", "flux-system", A="a", B="early", INLINE="no", LINES="1\n2\n"
            )
            + config_map("second", "flux-system", B="late"),
            "vars.env": "\ufeff# comment\r\nC=file\r\nA=unused\r\n",
        },
        "--var-file",
        "vars.env",
    )
    assert result.objects["ConfigMap/x"]["data"] == {"v": "a late inline file", "text": "1\n2"}


def test_a_unit_can_supply_its_own_variables(build):
    result = build(
        {
            "root/units.yaml": unit("app", postBuild=variables_from(("ConfigMap", "own"))),
            "app/x.yaml": config_map("own", "flux-system", A="a") + config_map("x", v="${A} ${B:=b} $${A}"),
        }
    )
    assert result.objects["ConfigMap/x"]["data"] == {"v": "a b ${A}"}


def test_a_variable_that_only_the_cluster_has_stays_visible_with_one_warning(build):
    files = {
        "root/units.yaml": unit("app", postBuild=variables_from(("Secret", "live"))),
        "app/x.yaml": config_map("x", a="${TOKEN}", b="${TOKEN} ${HOST}"),
    }
    result = build(files, "--var", "HOST=h")
    assert result.objects["ConfigMap/x"]["data"] == {"a": "${TOKEN}", "b": "${TOKEN} h"}
    assert result.stderr.count("warning") == 1
    assert "Secret/flux-system/live" in result.stderr


def test_a_secrets_value_is_masked_wherever_it_is_substituted(build):
    result = build(
        {
            "root/units.yaml": unit("app", postBuild=variables_from(("Secret", "keys")))
            + secret("keys", "flux-system", PASS="canary"),
            "app/x.yaml": config_map("x", url="db://${PASS^^}@host")
            + unit("inner", postBuild={"substitute": {"HANDED": "${PASS}"}}),
            "inner/x.yaml": config_map("y", v="${HANDED:0:3}"),
        }
    )
    assert result.objects["ConfigMap/x"]["data"] == {"url": "db://**SOPS**@host"}
    assert result.objects["ConfigMap/y"]["data"] == {"v": "**SOPS**"}
    assert result.stdout.lower().count("canary") == 1  # in the plain Secret itself


def test_an_unset_variable_fails_with_its_file_and_line(build):
    files = {
        "root/units.yaml": unit("app", postBuild={"substitute": {"A": "a"}}),
        "app/x.yaml": config_map("x", v="${B}"),
    }
    assert "app/x.yaml:7: ConfigMap/x: data.v uses B" in build(files, status=2).stderr
    assert build(files, "--no-strict-substitute").objects["ConfigMap/x"]["data"] == {"v": ""}


def test_common_metadata_cannot_overwrite_the_owner(build):
    common = {"labels": {OWNER: "other", "crew": "night"}, "annotations": {"a": "b"}}
    result = build({"root/u.yaml": unit("app", commonMetadata=common), "app/x.yaml": config_map("x")})
    metadata = result.objects["ConfigMap/x"]["metadata"]
    assert (metadata["labels"][OWNER], metadata["labels"]["crew"], metadata["annotations"]) == (
        "app",
        "night",
        {"a": "b"},
    )


def test_images_merge_with_the_folders_own_and_build_metadata_is_honoured(build):
    images = [{"name": "web", "newName": "mirror.example/web"}]
    result = build(
        {
            "root/u.yaml": unit("app", images=images, buildMetadata=["originAnnotations"]),
            "app/kustomization.yaml": "resources: [pod.yaml]\nimages: [{name: web, newTag: '2.0'}]\n",
            "app/pod.yaml": resource(
                "v1", "Pod", "p", spec={"containers": [{"name": "c", "image": "web:1"}]}
            ),
        }
    )
    assert result.objects["Pod/p"]["spec"]["containers"][0]["image"] == "mirror.example/web:2.0"
    assert result.objects["Pod/p"]["metadata"]["annotations"] == {
        "config.kubernetes.io/origin": "path: pod.yaml\n"
    }


def test_the_patch_fields_of_v1beta2_apply(build):
    merge = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "x"}, "data": {"gone": None}}
    operations = {
        "target": {"kind": "ConfigMap", "name": "x"},
        "patch": [{"op": "add", "path": "/data/b", "value": "é"}],
    }
    declared = unit("app", patchesStrategicMerge=[merge], patchesJson6902=[operations], validation="client")
    result = build(
        {
            "root/u.yaml": declared.replace("io/v1", "io/v1beta2"),
            "app/x.yaml": config_map("x", a="a", gone="g"),
        }
    )
    assert result.objects["ConfigMap/x"]["data"] == {"a": "a", "b": "é"}


def test_a_misspelt_field_in_the_top_kustomization_is_no_empty_build(build):
    result = build(
        {"root/kustomization.yaml": "resourcs: [x.yaml]\n", "root/x.yaml": config_map("x")}, status=2
    )
    assert "root/kustomization.yaml:1" in result.stderr
    assert "'resources'" in result.stderr


def test_sourceignore_applies_from_the_root_and_the_defaults_always_do(build):
    result = build(
        {
            ".sourceignore": "\ufeff/*\r\n!/root/\r\n!/app/\r\ndraft.yaml\r\n",
            "root/u.yaml": unit("app"),
            "app/ok.yaml": config_map("ok"),
            "app/draft.yaml": config_map("draft"),
            "app/wing/.sourceignore": "/side.yaml\n",
            "app/wing/side.yaml": config_map("side"),
        }
    )
    assert list(result.objects) == ["Kustomization/app", "ConfigMap/ok"]


def test_files_of_other_tools_are_left_out(build):
    files = {
        "root/.sops.yaml": "creation_rules: []\n",
        "root/.github/ci.yml": "jobs: {}\n",
        "root/x.yaml": config_map("x"),
    }
    assert list(build(files).objects) == ["ConfigMap/x"]


def test_a_listed_file_that_is_ignored_is_an_error(build):
    files = {
        ".sourceignore": "x.yaml\n",
        "root/kustomization.yaml": "resources: [x.yaml]\n",
        "root/x.yaml": config_map("x"),
    }
    assert "root/x.yaml is excluded by .sourceignore" in build(files, status=2).stderr


def test_a_unit_cannot_leave_the_repository(write_files, gitops):
    root = write_files({"repo/root/u.yaml": unit("app", "../outside"), "outside/x.yaml": config_map("x")})
    (root / "repo/.git").mkdir()
    result = gitops("build", "all", "repo/root", cwd=root)
    assert (result.returncode, "ConfigMap" in result.stdout) == (2, False)
    assert "leaves the root" in result.stderr


@pytest.mark.parametrize("cwd", ["", "fleet/clusters", "fleet/clusters/prod", "unrelated"])
def test_the_root_is_found_from_any_working_directory(cwd, write_files, gitops):
    root = write_files(
        {"fleet/clusters/prod/u.yaml": unit("app"), "fleet/app/x.yaml": config_map("x"), "unrelated/a": ""}
    )
    result = gitops("build", "all", os.path.relpath(root / "fleet/clusters/prod", root / cwd), cwd=root / cwd)
    assert "ConfigMap/x" in objects_in(result.stdout), result.stderr


def test_json_is_a_kubernetes_list(build):
    listing = json.loads(build({"root/x.yaml": config_map("x", a="é")}, "-o", "json").stdout)
    assert (listing["kind"], [item["data"] for item in listing["items"]]) == ("List", [{"a": "é"}])


def test_the_output_folder_holds_a_file_a_unit_and_spares_other_files(build, tmp_path):
    files = {
        "root/u.yaml": unit("app") + unit("old", "./app", namePrefix="old-"),
        "app/x.yaml": config_map("x"),
    }
    build(files | {"out/flux-system/mine.yaml": "mine"}, "--output-dir", "out")
    assert list(objects_in((tmp_path / "out/flux-system/old.yaml").read_text())) == ["ConfigMap/old-x"]

    build({"root/u.yaml": "{broken"}, "--output-dir", "out", status=2)
    assert (tmp_path / "out/flux-system/old.yaml").exists()

    build({"root/u.yaml": unit("app")}, "--output-dir", "out")
    assert sorted(os.listdir(tmp_path / "out/flux-system")) == ["app.yaml", "flux-system.yaml", "mine.yaml"]

    result = build({"root/u.yaml": unit("mine", "./app")}, "--output-dir", "out", status=2)
    assert "was not written by this command" in result.stderr
    assert (tmp_path / "out/flux-system/mine.yaml").read_text() == "mine"


def test_a_variable_file_can_be_one_that_a_shell_reads(build):
    files = {
        "root/units.yaml": unit("app", postBuild=variables_from(("ConfigMap", "elsewhere"))),
        "app/x.yaml": config_map("x", text="<${A}|${B}|${C}>"),
        "vars.env": "# comment\nexport A=\"one two\"\n\nB = 'x=y'\r\nC=it's  # why\n",
    }
    assert (
        build(files, "--var-file", "vars.env").objects["ConfigMap/x"]["data"]["text"] == "<one two|x=y|it's>"
    )


def test_names_and_keys_that_are_masked_alike_do_not_collide(build):
    units = unit("app", postBuild=variables_from(("Secret", "domains")))
    result = build(
        {
            "root/units.yaml": units + secret("domains", "flux-system", A="one.example", B="two.example"),
            "app/x.yaml": config_map("${A}", "n", k="1")
            + config_map("${B}", "n", k="2")
            + config_map("hosts", "n", **{"${A}": "1", "${B}": "2"}),
        }
    )
    assert result.objects["ConfigMap/hosts"]["data"] == {"**SOPS**": "1", "${B}": "2"}
    assert result.stdout.count("name: '**SOPS**'") == 2


@pytest.mark.parametrize("supplier", ["settings", "parent"])
def test_variables_come_from_a_later_unit_that_itself_reads_what_only_a_cluster_has(build, supplier):
    result = build(
        {
            "root/units.yaml": unit("app", postBuild=variables_from(("ConfigMap", "settings")))
            + unit(supplier, postBuild=variables_from(("Secret", "elsewhere"))),
            "app/x.yaml": config_map("x", "n", v="${A}"),
            "parent/x.yaml": unit("settings"),
            "settings/x.yaml": config_map("settings", "flux-system", A="one"),
        }
    )
    assert (result.objects["ConfigMap/x"]["data"], result.stderr) == ({"v": "one"}, "")


def test_what_two_units_share_is_one_warning(build):
    shared = "".join(config_map(f"c{number}", "n") for number in range(3))
    result = build({"root/units.yaml": unit("a", "shared") + unit("b", "shared"), "shared/x.yaml": shared})
    assert result.stderr.splitlines() == [
        "warning: flux-system/b: ConfigMap/n/c0 and 2 more are shared with flux-system/a (shared/x.yaml:2)"
    ]


def test_file_names_are_utf8_in_any_locale(write_files, gitops):
    files = {"root/café.yaml": config_map("out"), "root/thé.yaml": config_map("in")}
    folder = write_files(files | {"root/.sourceignore": "café.yaml\n"})
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert list(objects_in(gitops("build", "all", "root", cwd=folder, env=env).stdout)) == ["ConfigMap/in"]


def test_a_label_that_reads_as_no_text_stays_as_written(build):
    document = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {a: true, b: 1.10, c: 010}}}"
    result = build({"root/units.yaml": unit("app"), "app/c.yaml": document})
    labels = result.objects["ConfigMap/c"]["metadata"]["labels"]
    assert [labels[key] for key in "abc"] == ["true", "1.10", "010"]


def test_foreign_sources_share_their_hint(build):
    files = {"root/units.yaml": "".join(unit(name, source=name) for name in "abc")}
    *errors, hint = build(files, status=2).stderr.splitlines()
    assert [line.split(": ")[1] for line in errors] == ["flux-system/a", "flux-system/b", "flux-system/c"]
    assert "--local-sources" in hint
