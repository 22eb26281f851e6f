import pytest

from tests.kustomize.samples import names, obj, plugin, stream

FILES = {
    "a.env": b'\xef\xbb\xbfFIRST=1\r\n\r\n  # note\r\n  QUOTED="kept" \r\nBARE\r\nSUM=a=b',
    "conf/app.ini": "[a]\nb = <c> & é \u2028\n",
    "blob": bytes(range(256)),
}
SOURCES = """envs: [a.env], literals: ["x='y'", 'on=true'], files: [conf/app.ini, other=blob]"""


def test_a_config_map_from_every_source(agreed):
    (body,) = agreed(f"configMapGenerator: [{{name: c, {SOURCES}}}]", FILES)
    expected = {"FIRST": "1", "QUOTED": '"kept" ', "BARE": "", "SUM": "a=b", "x": "y", "on": "true"}
    assert body["data"] == expected | {"app.ini": FILES["conf/app.ini"]}
    assert list(body["binaryData"]) == ["other"]


def test_a_secret_from_every_source(agreed):
    (body,) = agreed(f"secretGenerator: [{{name: s, type: x/y, {SOURCES}}}]", FILES)
    assert (body["type"], body["data"]["x"]) == ("x/y", "eQ==")


def test_generators_with_no_data(agreed):
    assert len(agreed("configMapGenerator: [{name: c}]\nsecretGenerator: [{name: s}]")) == 2


def test_own_options_add_to_the_shared_ones(agreed):
    (body,) = agreed(
        """
        generatorOptions: {labels: {a: shared, b: shared}, disableNameSuffixHash: true}
        configMapGenerator:
        - {name: c, env: a.env, options: {labels: {a: own}, annotations: {note: '1'}, immutable: true}}
        """,
        FILES,
    )
    assert body["metadata"] == {
        "name": "c",
        "labels": {"a": "own", "b": "shared"},
        "annotations": {"note": "1"},
    }
    assert body["immutable"]


@pytest.mark.parametrize(("behavior", "data"), [("merge", {"a": "1", "b": "new"}), ("replace", {"b": "new"})])
def test_behaviours_reach_a_renamed_object(agreed, behavior, data):
    base = "namePrefix: p-\nnamespace: ns\nconfigMapGenerator: [{name: c, literals: [a=1, b=2]}]"
    kustomization = (
        f"resources: [base]\nconfigMapGenerator: [{{name: c, behavior: {behavior}, literals: [b=new]}}]"
    )
    (body,) = agreed(kustomization, {"base/kustomization.yaml": base})
    assert body["data"] == data
    assert body["metadata"]["name"].startswith("p-c-")


def test_merging_into_a_written_object_adds_no_hash_and_keeps_spelling(agreed):
    files = {"r.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {version: 1.10}\n"}
    (body,) = agreed(
        "resources: [r.yaml]\nconfigMapGenerator: [{name: c, behavior: merge, literals: [a=b]}]", files
    )
    assert body == obj("ConfigMap", "c", data={"version": "1.10", "a": "b"})


def test_the_hash_covers_patches(agreed):
    generator = "secretGenerator: [{name: s, literals: [a=b]}]\n"
    files = {"p.yaml": stream(obj("Secret", "s", stringData={"c": "d"}))}
    assert names(agreed(generator)) != names(agreed(generator + "patches: [{path: p.yaml}]", files))


def test_iam_policy_generator(agreed):
    config = plugin(
        "IAMPolicyGenerator",
        cloud="gke",
        kubernetesService={"name": "k", "namespace": "ns"},
        serviceAccount={"name": "g", "projectId": "p"},
    )
    (body,) = agreed("generators: [g.yaml]", {"g.yaml": stream(config)})
    assert body["metadata"]["annotations"] == {
        "iam.gke.io/gcp-service-account": "g@p.iam.gserviceaccount.com"
    }


def test_only_secret_sources_and_patch_files_are_unsealed(built):
    def unseal(content, name):
        asked.append(name)
        return content.replace(b"sealed", b"open")

    asked = []
    kustomization = """
        configMapGenerator: [{name: c, envs: [a.env]}]
        secretGenerator: [{name: s, envs: [a.env], files: [key.json=a.env]}]
        patches: [{path: p.yaml}]
    """
    files = {"a.env": "a=sealed", "p.yaml": stream(obj("Secret", "s", stringData={"b": "sealed"}))}
    settings, secret = (manifest.body for manifest in built(kustomization, files, unseal=unseal))
    assert asked == [".env", "key.json", "p.yaml"]  # The name asks for the format of the plaintext.
    assert settings["data"] == {"a": "sealed"}
    assert (secret["data"]["a"], secret["stringData"]) == ("b3Blbg==", {"b": "open"})
