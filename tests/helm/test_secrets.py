"""Neither secrets nor chance show in what is printed, or reach the disk."""

import base64
import hashlib
import json

import pytest

from tests.support.releases import (
    DEPLOYMENT,
    ECHO,
    chart_files,
    config_map,
    expanded,
    packaged,
    publish,
    release,
    secret,
    source,
)
from tests.support.sops import SECRET_FIELDS, AgeKey

CANARY = "canary-Pa55word"
LEAKY = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: leaky}
data:
  plain: {{ .Values.password }}
  url: postgres://app:{{ .Values.password }}@db
  encoded: {{ printf "user:%s" .Values.password | b64enc }}
  digest: {{ sha256sum .Values.password }}
  shouted: {{ upper .Values.password }}
  file: |
    level={{ .Values.level | default "info" }}
    password={{ .Values.password }}
---
apiVersion: v1
kind: Secret
metadata: {name: made}
data:
  password: {{ b64enc .Values.password }}
  token: {{ .Values.token | default "first-token" | b64enc }}
"""
KEYED = """\
{{- range $kind := list "Secret" "ConfigMap" }}
---
apiVersion: v1
kind: {{ $kind }}
metadata: {name: keyed}
data:
  public: eA==
{{- range $.Values.users | default ($.Values.tokens | default dict | keys | sortAlpha) }}
  {{ . }}: eA==
  {{ upper . }}.txt: eA==
{{- end }}
{{- end }}
"""
PICKY = '{{ if ne .Values.mode "ha" }}{{ fail "mode must be ha" }}{{ end }}'
RANDOM = """\
{{ $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata: {name: generated}
data:
  password: {{ b64enc $password }}
  ca.crt: {{ (genCA "ca" 1).Cert | b64enc }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-{{ randAlpha 8 | lower }}
  annotations: {checksum: {{ sha256sum $password | quote }}, at: {{ now | unixEpoch | quote }}}
spec: {parallelism: {{ .Values.replicas }}}
"""
SUBSTITUTING_UNIT = """---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: apps}
spec:
  path: apps
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}
"""
FROM_SECRET = [{"kind": "Secret", "name": "values", "valuesKey": "all"}]


def forms(text):
    encoded = (base64.b64encode(one.encode()).decode() for one in (text, f"user:{text}"))
    return [text, text.upper(), *encoded, hashlib.sha256(text.encode()).hexdigest()]


def leaks(text, *values):
    return [form for value in values for form in forms(value) if form in text]


@pytest.mark.parametrize(
    "wrap", ["%s", '{{ if eq .Values.mode "ha" }}\n%s{{ end }}'], ids=["always", "not with decoys"]
)
def test_a_build_masks_whatever_is_made_of_a_secret(project, server, wrap):
    publish(server, chart_files(leaky=wrap % LEAKY))
    values = secret("values", all=f"password: {CANARY}\nmode: ha")
    objects = project.objects(source(server.url), values, release(valuesFrom=FROM_SECRET))
    assert not leaks(str(objects), CANARY)
    assert objects["ConfigMap/leaky"]["data"]["url"] == "postgres://app:**SOPS**@db"
    assert objects["ConfigMap/leaky"]["data"]["file"] == "level=info\npassword=**SOPS**\n"
    assert base64.b64decode(objects["Secret/made"]["data"]["password"]) == b"**SOPS**"
    assert not leaks(str(project.starts), CANARY)
    assert {file.suffix for file in project.cache.glob("helm-*/*")} == {".tgz"}
    shown = expanded(project.run("build", "all", "cluster", "--decrypt").stdout)
    assert shown["ConfigMap/leaky"]["data"]["plain"] == CANARY


@pytest.mark.parametrize("output", ["text", "markdown", "json"])
def test_a_diff_says_where_a_secret_changes_and_never_to_what(project, server, output):
    publish(server, chart_files(leaky=LEAKY))
    project.commit(
        source(server.url), secret("values", all=f"password: {CANARY}"), release(valuesFrom=FROM_SECRET)
    )
    changed = [
        release(name, valuesFrom=FROM_SECRET, targetNamespace=space)
        for name, space in [("web", ""), ("new", "new")]
    ]
    done = project.diff(
        source(server.url), secret("values", all="password: other-Secret9"), *changed, output=output
    )
    assert done.returncode == 1, done.stderr
    assert "encoded" in done.stdout
    assert not leaks(done.stdout + done.stderr, CANARY, "other-Secret9", "first-token")


def test_a_secret_that_is_substituted_into_values_stays_one(project, server):
    publish(server, chart_files(leaky=LEAKY))
    rest = [SUBSTITUTING_UNIT, source(server.url), secret("vars", PASSWORD=CANARY)]
    project.commit(*rest)
    project.commit(*rest, files={"apps/a.yaml": secret("unrelated")})
    done = project.diff(*rest, files={"apps/a.yaml": release(values={"password": "${PASSWORD}"})})
    assert "ConfigMap/apps/leaky" in done.stdout, done.stderr
    assert not leaks(done.stdout + done.stderr, CANARY)


@pytest.mark.parametrize(
    "template",
    [
        '{{ fail (printf "bad %s %s" .Values.password (upper .Values.password)) }}',
        '{{ if hasPrefix "canary" .Values.password }}{{ fail (upper .Values.password) }}{{ end }}',
    ],
)
def test_helms_errors_hold_no_secret(project, server, template):
    publish(server, chart_files(failing=template))
    done = project.build(
        source(server.url), secret("values", all=f"password: {CANARY}"), release(valuesFrom=FROM_SECRET)
    )
    assert done.returncode == 2
    assert not leaks(done.stderr, CANARY)


def test_values_that_are_out_of_reach_are_masked_or_left_out_with_a_warning(project, server):
    publish(server, chart_files(leaky=LEAKY))
    refs = [{"kind": "Secret", "name": "whole"}, {"kind": "Secret", "name": "one", "targetPath": "password"}]
    done = project.build(source(server.url), release(valuesFrom=refs))
    assert done.returncode == 0, done.stderr
    assert "Secret/apps/whole is not in the repository" in done.stderr
    data = expanded(done.stdout)["ConfigMap/leaky"]["data"]
    assert data["url"] == "postgres://app:**SOPS**@db"
    assert {data[key] for key in ("plain", "encoded", "digest", "shouted")} == {"**SOPS**"}


def test_what_a_chart_generates_is_no_change(project, server):
    publish(server, chart_files(random=RANDOM))
    project.commit(source(server.url), release())
    objects = project.objects(source(server.url), release())
    assert set(objects["Job/migrate-**GENERATED**"]["metadata"]["annotations"].values()) == {"**GENERATED**"}
    assert set(map(base64.b64decode, objects["Secret/generated"]["data"].values())) == {b"**GENERATED**"}
    done = project.diff(source(server.url), release(values={"replicas": 2}))
    assert "spec.parallelism" in done.stdout
    assert done.stderr == "2 changed\n"
    assert "annotations" not in done.stdout


def test_encrypted_values_are_used_only_with_the_keys_and_never_shown(project, server, tool):
    publish(server, chart_files(leaky=LEAKY))
    key = AgeKey(tool)
    project.env["SOPS_AGE_KEY"] = key.private
    refs = [{"kind": "Secret", "name": "values", "valuesKey": "one", "targetPath": "password"}]

    def sealed(password):
        return {"cluster/secret.yaml": key.encrypt(secret("values", one=password), fields=SECRET_FIELDS)}

    project.commit(source(server.url), release(valuesFrom=refs), files=sealed(CANARY))
    changed = release(valuesFrom=refs, values={"level": "debug"})
    blind = project.diff(source(server.url), changed, files=sealed("other-Secret9"))
    opened = project.run("diff", "all", "cluster", "--base", "HEAD", "--decrypt")
    assert "level=debug" in blind.stdout
    assert ("data.digest" in blind.stdout, "data.digest" in opened.stdout) == (False, True)
    assert not leaks(blind.stdout + opened.stdout + opened.stderr, CANARY, "other-Secret9")


@pytest.mark.parametrize("keyword", ["$ref", "$schema"])
@pytest.mark.parametrize("nested", [False, True], ids=["its own", "a packaged subchart's"])
def test_a_schema_makes_helm_read_no_file_and_no_url(project, server, tmp_path, keyword, nested):
    private = tmp_path / "private.json"
    private.write_text(json.dumps({"enum": [CANARY]}))
    for target in (private.as_uri(), f"{server.url}/private.json"):
        files = chart_files(name="part" if nested else "app")
        files["values.schema.json"] = json.dumps({keyword: target})
        publish(server, chart_files() | {"charts/part-1.0.0.tgz": packaged(files)} if nested else files)
        assert "Deployment/web" in project.objects(source(server.url), release())
    assert not [path for path, _ in server.requests if "private" in path]


def test_a_schema_that_stands_alone_is_checked(project, server):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"replicas": {"$ref": "#/definitions/count"}},
        "definitions": {"count": {"type": "integer"}},
    }
    publish(server, chart_files() | {"values.schema.json": json.dumps(schema)})
    done = project.build(source(server.url), release(values={"replicas": "many"}))
    assert done.returncode == 2
    assert "integer" in done.stderr


def test_the_output_of_a_chart_that_refuses_decoys_is_withheld(project, server):
    publish(server, chart_files(leaky=LEAKY, picky=PICKY))
    rest = [source(server.url), secret("values", all=f"password: {CANARY}\nmode: ha")]
    project.commit(*rest)
    for run in (project.build, project.diff):
        done = run(*rest, release(valuesFrom=FROM_SECRET))
        assert done.returncode == 2
        assert "the output is withheld" in done.stderr
        assert CANARY.upper() not in done.stdout + done.stderr
    shown = expanded(project.run("build", "all", "cluster", "--decrypt").stdout)
    assert shown["ConfigMap/leaky"]["data"]["shouted"] == CANARY.upper()


@pytest.mark.parametrize("field", ["releaseName", "targetNamespace"])
def test_a_secret_in_a_name_is_not_among_helms_arguments(project, server, field):
    template = config_map("named", plain="{{ .Release.Name }}", loud="{{ upper .Release.Name }}")
    publish(server, chart_files(named=template))
    rest = [SUBSTITUTING_UNIT, source(server.url), secret("vars", NAME="canary-name")]
    project.commit(*rest, files={"apps/a.yaml": secret("unrelated")})
    done = project.diff(*rest, files={"apps/a.yaml": release(**{field: "${NAME}"})})
    assert "ConfigMap/apps/named" in done.stdout, done.stderr
    assert "canary" not in (done.stdout + done.stderr).lower()
    shown = expanded(project.run("build", "all", "cluster", "--decrypt").stdout)
    assert shown["ConfigMap/named"]["data"]["plain"].startswith("canary-name")
    assert "canary" not in str(project.starts)


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize(
    ("text", "more"),
    [
        (f"users: [{CANARY}, other-Secret9]", {}),
        (f"tokens: {{{CANARY}: true, other-Secret9: true}}", {}),
        (f"true,tokens.{CANARY}=true,tokens.other-Secret9=true", {"targetPath": "enabled"}),
    ],
    ids=["a value", "a key", "after a comma"],
)
def test_a_secret_that_becomes_a_key_is_masked(project, server, text, more, output):
    publish(server, chart_files(keyed=KEYED))
    rest = [source(server.url), secret("values", all=text)]
    project.commit(*rest)
    declared = release(valuesFrom=[FROM_SECRET[0] | more])
    objects = project.objects(*rest, declared)
    done = project.diff(*rest, declared, output=output)
    assert done.returncode == 1, done.stderr
    assert not leaks(str(objects) + done.stdout, CANARY, "other-Secret9")
    for kind in ("Secret", "ConfigMap"):
        assert len(objects[f"{kind}/keyed"]["data"]) == 5
        assert "public" in objects[f"{kind}/keyed"]["data"]
    assert {file.suffix for file in project.cache.glob("helm-*/*")} == {".tgz"}


def test_a_secret_variable_that_is_a_key_is_masked(project, server):
    publish(server, chart_files(keyed=KEYED))
    rest = [SUBSTITUTING_UNIT, source(server.url), secret("vars", TOKEN=CANARY)]
    project.commit(*rest, files={"apps/a.yaml": secret("unrelated")})
    files = {"apps/a.yaml": release(values={"tokens": {"${TOKEN}": True}})}
    assert "ConfigMap/keyed" in project.objects(*rest, files=files)
    done = project.diff(*rest, files=files)
    assert "ConfigMap/apps/keyed" in done.stdout, done.stderr
    assert not leaks(done.stdout, CANARY)


def test_public_keys_keep_their_place_among_secret_ones(project, server):
    items = "{{- range $name, $value := .Values.env }}\n- {name: {{ $name }}, value: {{ $value }}}{{ end }}"
    publish(server, chart_files(echo=ECHO.replace("{{ toJson .Values }}", items)))
    values = secret("values", all="env: {DB_LOGIN: first-secret, DB_PASSWORD: second-secret}")
    declared = release(valuesFrom=FROM_SECRET, values={"env": {"DB_HOST": "db", "DB_PORT": 5432}})
    masked = {"name": "**SOPS**", "value": "**SOPS**"}
    assert project.objects(source(server.url), values, declared)["Echo/web"]["spec"] == [
        {"name": "DB_HOST", "value": "db"},
        masked,
        masked,
        {"name": "DB_PORT", "value": 5432},
    ]


def test_what_no_secret_decides_is_not_masked(project, server):
    publish(server, chart_files(app=DEPLOYMENT, random=RANDOM))
    values = secret("values", all="user: registry")
    objects = project.objects(source(server.url), values, release(valuesFrom=FROM_SECRET))
    assert "registry.example/app:v1.0.0" in str(objects["Deployment/web"])
    assert "Job/migrate-**GENERATED**" in objects


def test_a_diff_hides_a_secret_in_an_object_that_decoys_do_not_give(project, server):
    publish(server, chart_files(leaky=f'{{{{ if eq .Values.mode "ha" }}}}\n{LEAKY}{{{{ end }}}}'))
    rest = [source(server.url), secret("values", all=f"password: {CANARY}\nmode: ha")]
    project.commit(*rest)
    done = project.diff(*rest, release(valuesFrom=FROM_SECRET))
    assert "shouted" in done.stdout, done.stderr
    assert not leaks(done.stdout + done.stderr, CANARY)
