"""`gitops diff` against a real API server."""

import base64
import json

import pytest
import yaml

from tests.support.cluster import deployment, namespace_object, proxy, widget_definition  # noqa: F401
from tests.support.flux import config_map, objects_in, resource, secret, unit
from tests.support.sops import SECRET_FIELDS, AgeKey

OLD, NEW = "canary-old-7f3a", "canary-new-91bc"
FORMATS = ("text", "markdown", "json")


class Repository:
    """A root with the unit `app`. Every diff is checked to write nothing and to show no secret."""

    def __init__(self, gitops, write_files, api, namespace):
        self.write, self._gitops, self._api, self._namespace = write_files, gitops, api, namespace
        self.path = write_files({"root/units.yaml": unit("app")})

    def app(self, *documents):
        self.write({"app/all.yaml": "".join(documents)})

    def run(self, *arguments, **options):
        place = ("--root", self.path, "--kubeconfig", self._api.kubeconfig)
        return self._gitops(*arguments, *place, cwd=self.path, **options)

    def sync(self):
        result = self.run("sync", "root", "-n", self._namespace)
        assert result.returncode == 0, result.stderr

    def build(self, *arguments, **options):
        result = self._gitops(
            "build", "all", "root", "--root", self.path, *arguments, cwd=self.path, **options
        )
        assert result.returncode == 0, result.stderr
        bodies = objects_in(result.stdout).values()
        return yaml.safe_dump_all(body for body in bodies if body["kind"] != "Kustomization")

    def diff(self, *arguments, name=None, output="json", **options):
        scope = ("kustomization", name, "--state-namespace") if name else ("all", "root", "-n")
        self._api.requests.clear()
        result = self.run("diff", *scope, self._namespace, "-o", output, *arguments, **options)
        writes = [path for method, path in self._api.requests if method != "GET"]
        assert [path for path in writes if "dryRun=All" not in path and "reviews" not in path] == []
        for value in (OLD, NEW, *(base64.b64encode(one.encode()).decode() for one in (OLD, NEW))):
            assert value not in result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result


@pytest.fixture
def repository(gitops, write_files, proxy, namespace, kubectl):  # noqa: F811
    kubectl("create", "namespace", namespace)
    return Repository(gitops, write_files, proxy, namespace)


def found(result):
    assert result.stdout, result.stderr
    return {one["name"]: one for one in json.loads(result.stdout)["differences"]}


def verdicts(result):
    return {name: one["change"] for name, one in found(result).items()}


def using_variables(namespace):
    sources = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
    return unit("app", namespace=namespace, postBuild=sources)


@pytest.mark.parametrize("name", [None, "app"])
def test_it_shows_the_plan_of_the_next_sync(repository, namespace, name):
    kept, other = config_map("kept", namespace), f"{namespace}-b"
    leaving = config_map("gone", namespace), namespace_object(other)
    repository.app(kept, *leaving, deployment("web", namespace, replicas=2), secret("s", namespace, pin=OLD))
    repository.sync()
    assert (repository.diff(name=name).returncode, found(repository.diff(name=name))) == (0, {})

    added = config_map("new", namespace)
    repository.app(kept, added, deployment("web", namespace, replicas=3), secret("s", namespace, pin=NEW))
    results = {output: repository.diff(name=name, output=output) for output in FORMATS}
    assert verdicts(results["json"]) == {
        "web": "changed",
        "s": "changed",
        "new": "created",
        "gone": "deleted",
        other: "deleted",
    }
    assert found(results["json"])["web"]["patch"] == [{"op": "replace", "path": "/spec/replicas", "value": 3}]
    for result in results.values():
        assert result.returncode == 1
        assert all(word in result.stdout for word in ("replicas", "pin", "gone", "held until confirmed"))


@pytest.mark.parametrize(
    "how", [[], ["--server-side"], ["--server-side", "--field-manager=kustomize-controller"]]
)
def test_a_cluster_that_another_tool_applied_has_no_false_change(repository, kubectl, namespace, how):
    service = resource("v1", "Service", "service", namespace, spec={"ports": [{"port": 80}]})
    rest = deployment("web", namespace), service, secret("s", namespace, pin=OLD)
    repository.app(*rest, config_map("map", namespace, one="1", two="2"))
    kubectl("apply", *how, "-f", "-", input=repository.build().replace("'**SOPS**'", OLD))
    result = repository.diff()
    assert (result.returncode, found(result)) == (0, {})

    repository.app(*rest, config_map("map", namespace, one="1"))
    patches = {name: one["patch"] for name, one in found(repository.diff()).items()}
    assert patches == {"map": [{"op": "remove", "path": "/data/two"}]}


def test_a_user_who_cannot_read_the_state_is_told_what_is_missing(repository, proxy, namespace):  # noqa: F811
    repository.app(config_map("map", namespace, key="1"), config_map("gone", namespace))
    repository.sync()
    repository.app(config_map("map", namespace, key="2"))
    refusal = (403, {}, json.dumps({"kind": "Status", "code": 403, "reason": "Forbidden"}).encode())
    proxy.fault = lambda _, path: refusal if "/gitops-" in path else None
    result = repository.diff()
    assert verdicts(result) == {"map": "changed"}
    assert "deletions are not shown" in result.stderr

    proxy.fault = lambda _, path: refusal if "/secrets/" in path else None
    assert verdicts(repository.diff()) == {"map": "changed", "gone": "deleted"}


def test_a_new_namespace_and_a_new_kind_show_as_created_and_not_validated(repository, namespace):
    group, other = f"{namespace}.example", f"{namespace}-b"
    repository.app(
        namespace_object(other),
        widget_definition(group),
        config_map("inside", other),
        resource(f"{group}/v1", "Widget", "own", namespace),
    )
    elsewhere = config_map("later", other) + resource(f"{group}/v1", "Widget", "foreign", other)
    repository.write({"root/more.yaml": unit("another"), "another/all.yaml": elsewhere})
    result = repository.diff()
    assert (result.returncode, set(verdicts(result).values())) == (1, {"created"}), result.stderr
    unvalidated = {name for name, one in found(result).items() if "not validated" in one.get("note", "")}
    assert unvalidated == {"inside", "own", "later", "foreign"}
    assert verdicts(repository.diff(name="another")) == {"later": "created", "foreign": "created"}


def test_what_is_encrypted_is_not_compared(repository, tool, kubectl, namespace):
    key = AgeKey(tool)
    keys = {"SOPS_AGE_KEY": key.private}
    volumes = [{"name": "v", "secret": {"secretName": "generated"}}]

    def app(**data):
        web = yaml.safe_load(deployment("web", namespace))
        web["spec"]["template"]["spec"]["volumes"] = volumes
        repository.app(yaml.safe_dump(web), config_map("map", namespace, **data))

    generator = {"name": "generated", "namespace": namespace, "envs": ["secret.env"]}
    variables = secret("variables", namespace, token=OLD)
    repository.write(
        {
            "root/units.yaml": using_variables(namespace),
            "root/variables.yaml": key.encrypt(variables, fields=SECRET_FIELDS),
            "app/secret.env": key.encrypt(f"pin={NEW}\n", "dotenv"),
            "app/kustomization.yaml": json.dumps({"resources": ["all.yaml"], "secretGenerator": [generator]}),
        }
    )
    app(url="https://${token}/", size="1")
    kubectl("apply", "--server-side", "-f", "-", input=repository.build("--decrypt", env=keys))

    for output in FORMATS:
        result = repository.diff(output=output)
        assert result.returncode == 0, result.stdout + result.stderr
    assert list(verdicts(result).values()) == ["not compared"] * 4
    assert found(repository.diff("--decrypt", env=keys)) == {}

    app(url="https://${token}/", size="2")
    assert verdicts(repository.diff())["map"] == "changed"
    # The live object still holds the secret that Git no longer puts there.
    app(url="none", size="1")
    assert verdicts(repository.diff())["map"] == "changed"
    assert verdicts(repository.diff("--decrypt", env=keys)) == {"map": "changed"}


def test_a_hashed_name_that_cannot_be_computed_is_no_deletion(repository, tool, namespace):
    generator = {"name": "generated", "namespace": namespace, "envs": ["secret.env"]}
    repository.write(
        {
            "app/secret.env": f"pin={OLD}\n",
            "app/kustomization.yaml": json.dumps({"secretGenerator": [generator]}),
        }
    )
    repository.sync()
    repository.write({"app/secret.env": AgeKey(tool).encrypt(f"pin={OLD}\n", "dotenv")})
    assert list(verdicts(repository.diff()).values()) == ["not compared"]


def test_a_former_secret_stays_hidden(repository, namespace):
    repository.write(
        {"root/units.yaml": using_variables(namespace) + secret("variables", namespace, token=OLD)}
    )
    repository.app(config_map("map", namespace, url="${token}"))
    repository.sync()
    repository.write(
        {"root/units.yaml": using_variables(namespace) + secret("variables", namespace, token=NEW)}
    )
    repository.app(config_map("map", namespace, url="none"))
    for output in FORMATS:
        assert "url" in repository.diff(output=output).stdout


def test_a_parent_that_fails_deletes_nothing_and_the_rest_is_compared(repository, namespace):
    files = {
        "child/map.yaml": config_map("child", namespace),
        "other/map.yaml": config_map("other", namespace),
    }
    repository.write({"root/more.yaml": unit("other"), **files})
    repository.app(unit("child"), config_map("gone", namespace))
    repository.sync()
    repository.app(unit("child"), deployment("web", namespace, replicas=-1))
    repository.write({"other/map.yaml": config_map("other", namespace, key="1")})
    result = repository.diff()
    assert (result.returncode, verdicts(result)) == (2, {"other": "changed"})
    assert "spec.replicas" in result.stderr
    assert "flux-system/child: not compared: needs flux-system/app (failed)" in result.stderr
