"""The package works once installed, away from the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from gitops.sandbox.cluster import Sandbox

CHECKOUT = Path(__file__).parent.parent
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check", "--quiet"]


def run(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=180)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def project(git_repo):
    """A repository with the work tree's present state of the project, fixtures at its root."""
    shutil.copytree(CHECKOUT / "gitops", git_repo.path / "gitops")
    shutil.copytree(CHECKOUT / "fixtures", git_repo.path, dirs_exist_ok=True)
    git_repo.commit(
        {name: (CHECKOUT / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")}
    )
    return git_repo


def wheel(project, folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, project.path)
    return next(folder.glob("*.whl"))


def git_url(project, folder):
    return f"git+{project.url}"


def install(requirement, folder):
    """Install into a new environment that holds the declared dependencies alone. Returns the command.

    They are linked from the environment of the tests, which is quick and needs no package index.
    """
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder / "wheels", requirement)
    built = next((folder / "wheels").glob("*.whl"))
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", *OFFLINE, built)
    (installed,) = metadata.distributions(path=[str(packages)])
    link_dependencies(installed, packages)
    return folder / "bin/gitops"


def link_dependencies(distribution, packages):
    for requirement in map(Requirement, distribution.requires or []):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        dependency = metadata.distribution(requirement.name)
        for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(dependency.locate_file(name))
        link_dependencies(dependency, packages)


@pytest.mark.parametrize("origin", [wheel, git_url])
def test_syncs_a_branch(origin, project, tmp_path, kubectl_for):
    command = install(origin(project, tmp_path / "dist"), tmp_path / "environment")
    source = ["--url", project.url, "--branch", "main", "--path", "clusters/production"]
    with Sandbox() as sandbox:
        run(command, "sync", *source, "--kubeconfig", sandbox.kubeconfig, cwd=tmp_path)
        found = kubectl_for(sandbox.kubeconfig)(
            "get", "deployment/storefront", "ingress/storefront", "-n", "shop", "-o", "json"
        )
    deployment, ingress = json.loads(found.stdout)["items"]
    assert deployment["spec"]["template"]["spec"]["priorityClassName"] == "customer-facing"
    assert (
        deployment["spec"]["template"]["spec"]["containers"][0]["image"]
        == "registry.example/storefront:1.4.0"
    )
    assert ingress["spec"]["rules"][0]["host"] == "www.shop.example"
