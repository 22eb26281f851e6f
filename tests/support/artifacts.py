"""OCIRepository and ArtifactGenerator objects as YAML text, and artifacts that the real flux pushes."""

import json

from gitops.sandbox.tools import find_tool
from tests.conftest import run
from tests.support.files import write_tree
from tests.support.flux import resource, secret, unit


def flux_push(registry, name, folder, files):
    """Gives the artifact's digest."""
    origin = ("--source", "https://git.example/app", "--revision", "main@sha1:" + "0" * 40)
    push = ("push", "artifact", f"oci://{registry.host}/{name}", "--path", write_tree(folder, files), *origin)
    done = run([find_tool("flux"), *push, "--output", "json"], env=registry.env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["digest"]


def oci_repository(name, namespace, registry, **spec):
    spec = {"url": f"oci://{registry.host}/{name}", "interval": "1m", **spec}
    return resource("source.toolkit.fluxcd.io/v1", "OCIRepository", name, namespace, spec=spec)


def registry_secrets(registry, namespace):
    """The Secrets `pull` and `trust`."""
    login = {key: value.decode() for key, value in registry.pull_secret().items()}
    return secret("pull", namespace, **login) + secret("trust", namespace, **{"ca.crt": registry.ca})


def generator(namespace, artifacts, *, sources=None, name="generator", **spec):
    """`artifacts` maps a name to {from: to}. The alias `repo` is the repository itself."""
    own = {"alias": "repo", "kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    outputs = [
        {"name": artifact, "copy": [{"from": origin, "to": to} for origin, to in copies.items()]}
        for artifact, copies in artifacts.items()
    ]
    spec = {"sources": sources or [own], "artifacts": outputs, **spec}
    return resource("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", name, namespace, spec=spec)


def unit_from(kind, name, namespace, path=".", **spec):
    """A unit with the name of its source."""
    return unit(name, path, namespace=namespace, sourceRef={"kind": kind, "name": name}, **spec)
