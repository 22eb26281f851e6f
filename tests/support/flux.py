"""Small Flux objects as YAML text."""

import yaml


def config_map(name, namespace=None, **data):
    return resource("v1", "ConfigMap", name, namespace, data=data)


def secret(name, namespace=None, **data):
    return resource("v1", "Secret", name, namespace, stringData=data)


def git_repository(name, url, **spec):
    return resource(
        "source.toolkit.fluxcd.io/v1", "GitRepository", name, "flux-system", spec={"url": url, **spec}
    )


def unit(name, path=None, *, namespace="flux-system", source="flux-system", needs=(), **spec):
    """A Flux Kustomization. Its path defaults to its name."""
    defaults = {
        "interval": "10m",
        "path": path or f"./{name}",
        "prune": True,
        "sourceRef": {"kind": "GitRepository", "name": source, "namespace": "flux-system"},
    }
    if needs:
        defaults["dependsOn"] = [{"name": need} for need in needs]
    return resource("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, namespace, spec=defaults | spec)


def resource(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {}) | fields.pop("metadata", {})
    body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
    return "---\n" + yaml.safe_dump(body, sort_keys=False, allow_unicode=True)


def objects_in(text):
    """Printed objects by "Kind/name"."""
    bodies = [body for body in yaml.safe_load_all(text) if body]
    return {f"{body['kind']}/{body['metadata']['name']}": body for body in bodies}
