"""What the scenarios build. Each method gives the folder of a kustomization."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml

from gitops.manifest.errors import GitopsError


class Inputs:
    """Takes real repositories and the fleet generator from `shared`, and writes the rest into `scratch`."""

    def __init__(self, *, shared: Path, scratch: Path) -> None:
        self._shared = shared
        self._scratch = scratch

    def repository(self, path: str) -> Path:
        return self._from_shared(f"corpus/repos/{path}")

    def fleet(self, apps: int) -> Path:
        """The kustomization that holds all of a fleet."""
        return self.fleet_root(apps) / "overlays" / "all"

    def fleet_root(self, apps: int) -> Path:
        root = self._scratch / f"fleet-{apps}"
        if not root.exists():
            generator = self._from_shared("bench/make_fleet.py")
            subprocess.run([sys.executable, generator, root, f"--apps={apps}"], check=True)
        return root

    def units(self, count: int) -> Path:
        """A Flux repository whose root, clusters/prod, has units of four objects each."""
        root = self._scratch / f"units-{count}"
        for name in _names(count):
            for file, text in ((f"clusters/prod/{name}.yaml", UNIT), (f"apps/{name}/all.yaml", UNIT_OBJECTS)):
                (root / file).parent.mkdir(parents=True, exist_ok=True)
                (root / file).write_text(text.format(name))
        return root

    def patches(self, count: int) -> Path:
        """Deployments, each the target of one patch. Strategic merge and JSON patches alternate."""
        patches = []
        for index, name in enumerate(_names(count)):
            merge = {"kind": "Deployment", "metadata": {"name": name}, "spec": {"replicas": index}}
            operations = [{"op": "add", "path": "/spec/replicas", "value": index}]
            patch = _yaml(operations if index % 2 else merge)
            patches.append({"target": {"kind": "Deployment", "name": name}, "patch": patch})
        return self._overlay(count, "patches", patches)

    def replacements(self, count: int) -> Path:
        """Deployments, each given the name of the one before it."""
        names = _names(count)
        field = "spec.template.spec.containers.[name=main].env.[name=PEER].value"
        replacements = [
            {
                "source": {"kind": "Deployment", "name": names[index - 1], "fieldPath": "metadata.name"},
                "targets": [{"select": {"kind": "Deployment", "name": name}, "fieldPaths": [field]}],
            }
            for index, name in enumerate(names)
        ]
        return self._overlay(count, "replacements", replacements)

    def config_maps(self, count: int) -> Path:
        """Generated ConfigMaps, each with a Deployment that refers to it."""
        generators = [{"name": name, "literals": [f"OWNER={name}"]} for name in _names(count)]
        return self._overlay(count, "configMapGenerator", generators)

    def _overlay(self, deployments: int, field: str, entries: list[dict[str, Any]]) -> Path:
        folder = self._scratch / f"{field}-{deployments}"
        folder.mkdir(exist_ok=True)
        (folder / "apps.yaml").write_text("---\n".join(map(DEPLOYMENT.format, _names(deployments))))
        (folder / "kustomization.yaml").write_text(_yaml({"resources": ["apps.yaml"], field: entries}))
        return folder

    def _from_shared(self, name: str) -> Path:
        path = self._shared / name
        if not path.exists():
            raise GitopsError(f"{path} is missing", hint="set SHARED to the folder with bench/ and corpus/")
        return path


DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {0}
spec:
  template:
    spec:
      containers:
        - name: main
          image: registry.example/{0}:1.0.0
          env:
            - name: PEER
              value: nobody
          envFrom:
            - configMapRef:
                name: {0}
"""

UNIT = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: {0}, namespace: flux-system}}
spec:
  interval: 10m
  path: ./apps/{0}
  prune: true
  targetNamespace: default
  sourceRef: {{kind: GitRepository, name: flux-system}}
"""

UNIT_OBJECTS = """\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}}}
spec:
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec:
      serviceAccountName: {0}
      containers:
        - name: main
          image: registry.example/{0}:1.0.0
          ports: [{{containerPort: 8080}}]
          envFrom: [{{configMapRef: {{name: {0}}}}}]
          resources: {{requests: {{cpu: 10m, memory: 32Mi}}}}
---
apiVersion: v1
kind: Service
metadata: {{name: {0}}}
spec: {{selector: {{app: {0}}}, ports: [{{port: 80, targetPort: 8080}}]}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{name: {0}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: {0}}}
data: {{OWNER: {0}}}
"""


def _names(count: int) -> list[str]:
    return [f"app-{index}" for index in range(count)]


def _yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False)
