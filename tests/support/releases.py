"""A small chart, a repository of charts on loopback, and Flux repositories that use them."""

import hashlib
import json

import yaml

from tests.support.registry import archive

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {chart: "{{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}"}
spec:
  replicas: {{ .Values.replicas }}
  template:
    spec:
      containers:
      - name: app
        image: registry.example/app:{{ .Chart.AppVersion }}
"""
# Shows the values that helm was given.
ECHO = """\
apiVersion: example.test/v1
kind: Echo
metadata: {name: {{ .Release.Name }}}
spec: {{ toJson .Values }}
"""


def chart_files(version="1.0.0", name="app", *, metadata="", **templates):
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\nappVersion: v{version}\n{metadata}",
        "values.yaml": "replicas: 1\n",
    }
    return files | {f"templates/{key}.yaml": text for key, text in (templates or {"app": DEPLOYMENT}).items()}


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def packaged(files):
    return archive(under("chart", files))


def publish(server, *charts):
    """Make `server` a repository of these charts, each given as its files."""
    entries = {}
    for files in charts:
        entry, content = yaml.safe_load(files["Chart.yaml"]), packaged(files)
        name = f"{entry['name']}-{entry['version']}.tgz"
        server.routes[f"/{name}"] = content
        entry |= {"urls": [name], "digest": hashlib.sha256(content).hexdigest()}
        entries.setdefault(entry["name"], []).append(entry)
    server.routes["/index.yaml"] = yaml.safe_dump({"apiVersion": "v1", "entries": entries}).encode()


def document(api_version, kind, name, namespace="apps", **fields):
    body = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}
    return f"---\n{json.dumps(body | fields)}\n"


def source(url, kind="HelmRepository", name="charts", namespace="apps", **spec):
    return document("source.toolkit.fluxcd.io/v1", kind, name, namespace, spec={"url": url, **spec})


def release(name="web", version="*", *, namespace="apps", api="v2", chart=(), **spec):
    template = {"chart": "app", "version": version, "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    spec = spec if "chartRef" in spec else {"chart": {"spec": template | dict(chart)}, **spec}
    return document(f"helm.toolkit.fluxcd.io/{api}", "HelmRelease", name, namespace, spec=spec)


def secret(name, **data):
    return document("v1", "Secret", name, stringData=data)


def config_map(name, **data):
    return document("v1", "ConfigMap", name, data=data)


def expanded(output):
    """The objects that charts made, by kind and name."""
    return {
        f"{body['kind']}/{body['metadata']['name']}": body
        for body in yaml.safe_load_all(output)
        if body and "helm.toolkit.fluxcd.io/name" in body["metadata"].get("labels", {})
    }
