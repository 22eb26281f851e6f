"""What is made from the code keeps up with it, and the image fits the Deployment."""

import io
import json
import shlex
import tomllib
from pathlib import Path

import pytest
import yaml
from dockerfile_parse import DockerfileParser

from scripts.generate import PLACEHOLDER_URL, generated
from tests.conftest import run

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def image():
    return DockerfileParser(fileobj=io.BytesIO((CHECKOUT / "Dockerfile").read_bytes()))


def test_nothing_is_stale():
    stale = [name for name, text in generated().items() if (CHECKOUT / name).read_text("utf-8") != text]
    assert not stale, "run: python scripts/generate.py"


def test_deploy_builds_to_what_install_exports(gitops, tool, write_files):
    def objects(result):
        assert result.returncode == 0, result.stderr
        return sorted(yaml.safe_load_all(result.stdout), key=lambda body: body["kind"])

    built = objects(run([tool("kustomize"), "build", CHECKOUT / "deploy"]))
    config = write_files({"config.yaml": "policy: {requiredLabels: []}"}) / "config.yaml"
    options = ("--url", PLACEHOLDER_URL, "--interval", "1m", "--config", config)
    assert built == objects(gitops("install", *options, "--export"))
    assert {body["metadata"]["labels"]["sync.gitops/part-of"] for body in built} == {"default"}


def test_the_image_fits_the_deployment(image):
    last = {step["instruction"]: step["value"] for step in image.structure}
    pod = yaml.safe_load((CHECKOUT / "deploy/deployment.yaml").read_text())["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    user, group = pod["securityContext"]["runAsUser"], pod["securityContext"]["runAsGroup"]

    assert last["USER"] == f"{user}:{group}"
    assert f"useradd --uid {user} --gid {group}" in last["RUN"]
    assert {"git", "openssh-client", "gpg", "gpg-agent", "tini"} <= set(shlex.split(last["RUN"]))
    assert "command" not in container
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert json.loads(last["ENTRYPOINT"])[-1] in project["scripts"]
    assert image.envs["GITOPS_CACHE_DIR"] in [mount["mountPath"] for mount in container["volumeMounts"]]
    assert int(last["EXPOSE"]) == container["ports"][0]["containerPort"]


def test_the_build_context_holds_what_is_copied(image):
    copies = [step["value"].split() for step in image.structure if step["instruction"] == "COPY"]
    sources = {name for words in copies if not words[0].startswith("--from") for name in words[:-1]}
    let_in = {line[1:] for line in (CHECKOUT / ".dockerignore").read_text().splitlines() if line[0] == "!"}
    assert sources == let_in
    assert all((CHECKOUT / name).exists() for name in sources)
