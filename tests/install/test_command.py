"""`gitops install`."""

import json

import pytest
import yaml

from tests.support.cluster import deployment, namespace_object

URL = "https://git.example/fleet.git"


@pytest.fixture
def install(gitops, kubeconfig, namespace):
    def install(*args, status=0):
        result = gitops("install", "--kubeconfig", kubeconfig, "-n", namespace, *args)
        assert result.returncode == status, result.stderr
        return result

    return install


@pytest.fixture
def get(kubectl, namespace):
    return lambda name: json.loads(kubectl("get", name, "-n", namespace, "-o", "json").stdout)


@pytest.fixture
def stored(get):
    return lambda: get("configmap/default")["data"]["config.yaml"]


@pytest.fixture
def edit(kubectl, namespace, stored):
    """edit(old, new) changes the text of the live settings, and returns it."""

    def edit(old, new):
        text = stored()
        assert old in text
        patch = json.dumps({"data": {"config.yaml": text.replace(old, new)}})
        kubectl("patch", "configmap/default", "-n", namespace, "--type=merge", "-p", patch)
        return text.replace(old, new)

    return edit


def test_takes_the_pods_from_the_settings(install, get, stored, write_files):
    text = """# ours
source: {url: "git@git.example:fleet", secretRef: {name: git-auth}}
pullSecrets: [first, {name: second}]
http: {port: 9090}
components:
  reconciler:
    image: {repo: "registry.example:5000/gitops", tag: "2.0"}
    request: {cpu: 0.5}
    limit: {cpu: 2}
    replicas: 2
"""
    result = install("--config", write_files({"c.yaml": "\ufeff" + text.replace("\n", "\r\n")}) / "c.yaml")
    spec = get("deployment/gitops")["spec"]
    (container,) = spec["template"]["spec"]["containers"]
    assert spec["replicas"] == 2
    assert spec["template"]["spec"]["imagePullSecrets"] == [{"name": "first"}, {"name": "second"}]
    assert container["image"] == "registry.example:5000/gitops:2.0"
    assert container["ports"][0]["containerPort"] == 9090
    assert container["resources"] == {
        "requests": {"cpu": "500m", "memory": "128Mi"},
        "limits": {"cpu": "2", "memory": "1Gi"},
    }
    assert stored() == text
    assert "git-auth does not exist yet" in result.stderr


def test_again_keeps_what_an_operator_changed(install, stored, edit):
    install("--url", URL, "--branch", "main")
    text = edit("kind: ", "# for the audit\nlogLevel: debug\nkind: ")
    assert install("--url", URL, "--branch", "main").stdout.count("created") == 0
    assert install().stdout.count("unchanged") == 6
    assert stored() == text

    edit("branch: main", "tag: v1")
    result = install("--branch", "next", "--image", "registry.example/gitops:2")
    settings = yaml.safe_load(stored())
    assert (settings["logLevel"], settings["source"]) == ("debug", {"url": URL, "ref": {"branch": "next"}})
    assert "changed the setting source.ref.tag" in result.stderr


def test_again_takes_only_what_changed_in_the_file(install, stored, edit, write_files):
    def with_file(text):
        install("--url", URL, "--config", write_files({"c.yaml": text}) / "c.yaml")

    with_file("logLevel: info\nsync: {successRatio: 0.5}\nscheduling: {repeatInterval: 5m}\n")
    edit("logLevel: info", "logLevel: debug")
    edit("successRatio: 0.5", "successRatio: 0.5\n  mode: observe")
    install()
    with_file("logLevel: info\nscheduling: {repeatInterval: 9m}\n")
    settings = yaml.safe_load(stored())
    assert settings["logLevel"] == "debug"
    assert settings["sync"] == {"mode": "observe"}
    assert settings["scheduling"] == {"repeatInterval": "9m"}


def test_leaves_invalid_live_settings_alone(install, stored, edit):
    install("--url", URL)
    text = edit("kind: ", "logLevl: debug\nkind: ")
    assert "config.yaml:2: unknown field logLevl" in install("--url", URL, status=2).stderr
    assert stored() == text


def test_instances_share_nothing_but_a_namespace(gitops):
    def names(*args):
        _, *bodies = yaml.safe_load_all(gitops("install", "--url", URL, "--export", *args).stdout)
        return [(one["kind"], one["metadata"].get("namespace"), one["metadata"]["name"]) for one in bodies]

    every = [
        *names("-n", "a-b", "--instance", "c"),
        *names("-n", "a", "--instance", "b-c"),
        *names("-n", "a"),
        *names(),
    ]
    assert len(set(every)) == len(every) == 20


def test_takes_over_nothing_of_others(install, kubectl, get, namespace):
    kubectl("apply", "-f", "-", input=namespace_object(namespace) + deployment("gitops", namespace))
    assert "no part of this instance" in install("--url", URL, status=2).stderr
    assert get("serviceaccounts")["items"] == []

    result = install("--url", URL, "--instance", "blue")
    assert f" --instance blue --namespace {namespace}\n" in result.stderr
    assert "pod-security.kubernetes.io/enforce" not in get(f"namespace/{namespace}")["metadata"]["labels"]


@pytest.mark.parametrize("login", ["me:hunter2", "hunter2"])
def test_refuses_credentials_in_the_url(gitops, write_files, login):
    url = f"https://{login}@git.example/fleet"
    file = write_files({"c.yaml": f"source:\n  url: {url}\n"}) / "c.yaml"
    for args in (["--url", url], ["--config", file], ["--config", file, "--url", URL]):
        result = gitops("install", "--export", *args)
        assert (result.returncode, result.stdout) == (2, "")
        assert "--secret-ref" in result.stderr
        assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "give --url"),
        (["--url", URL, "--branch", ""], "--branch is empty"),
        (["--url", URL, "--interval", "5"], "not a duration"),
        (["--url", URL, "--path", "../x"], "leaves the repository"),
        (["--url", URL, "--image", "registry.example:5000/gitops"], "REPO:TAG"),
        (["--url", URL, "--instance", "a.b"], "cannot be called"),
    ],
)
def test_refuses_bad_options(gitops, args, message):
    result = gitops("install", "--export", *args)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
