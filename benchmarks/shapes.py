"""Repositories unlike the fleet in shape. Each has its root in `cluster`, and a Deployment `app-0`."""

import random
from collections.abc import Callable

Files = dict[str, str]
CHAIN_LENGTH = 25
SEED = 11

UNIT = """\
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {{name: {name}, namespace: flux-system}}
spec:
  interval: 10m
  path: ./apps/{name}
  prune: true
  targetNamespace: default
  sourceRef: {{kind: GitRepository, name: flux-system}}
  dependsOn: [{after}]
  postBuild:
    substituteFrom: [{{kind: ConfigMap, name: settings}}, {{kind: Secret, name: {name}}}]
---
apiVersion: v1
kind: Secret
metadata: {{name: {name}, namespace: flux-system}}
stringData: {{TOKEN: t{token:032x}}}
"""

SETTINGS = """\
apiVersion: v1
kind: Namespace
metadata: {name: flux-system}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: flux-system}
data: {DOMAIN: shop.example}
"""

APP = """\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}, namespace: default}}
spec:
  replicas: 1
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      containers:
        - name: main
          image: registry.example/{name}:release-1
          env: [{{name: HOST, value: "{name}.${{DOMAIN}}"}}]
          envFrom: [{{configMapRef: {{name: {name}}}}}, {{secretRef: {{name: {name}}}}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: {name}, namespace: default}}
data:
  app.yaml: |
    version: release-1
    peers: [{name}-a, {name}-b]
---
apiVersion: v1
kind: Secret
metadata: {{name: {name}, namespace: default}}
stringData: {{token: "${{TOKEN}}", salt: s{token:032x}}}
"""

CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: things.g{index}.example.com}}
spec:
  group: g{index}.example.com
  names: {{kind: Thing, plural: things}}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
"""

CRD_FIELD = """\
          field{index}:
            description: |-
              Since release-1, this is what {token:x} asks for.
              Leave it out for the default.
            type: object
            properties:
              mode: {{type: string, enum: [Fast, Safe]}}
              size: {{type: integer, minimum: {index}}}
"""


def chains(units: int) -> Files:
    """Units that wait for one another in long chains, each with variables from a Secret of its own."""
    tokens, files = random.Random(SEED), {"cluster/settings.yaml": SETTINGS}
    for index in range(units):
        name, after = f"app-{index}", f"{{name: app-{index - 1}}}" if index % CHAIN_LENGTH else ""
        files[f"cluster/{name}.yaml"] = UNIT.format(name=name, after=after, token=tokens.getrandbits(128))
        files[f"apps/{name}/all.yaml"] = APP.format(name=name, token=tokens.getrandbits(128))
    return files


def one_file(apps: int) -> Files:
    """One unit, with every object in one file."""
    tokens = random.Random(SEED)
    texts = (APP.format(name=f"app-{index}", token=tokens.getrandbits(128)) for index in range(apps))
    return {
        "cluster/all.yaml": "---\n".join(texts),
        "cluster/kustomization.yaml": "resources: [all.yaml]\nlabels: [{pairs: {part-of: shop}}]\n",
    }


def large_crds(fields: int) -> Files:
    """Four CRDs, each of that many fields."""
    tokens, files = random.Random(SEED), one_file(1)
    crds = (
        CRD.format(index=crd)
        + "".join(CRD_FIELD.format(index=index, token=tokens.getrandbits(64)) for index in range(fields))
        for crd in range(4)
    )
    return files | {"cluster/all.yaml": "---\n".join([files["cluster/all.yaml"], *crds])}


SHAPES: dict[str, tuple[Callable[[int], Files], int]] = {
    "chains": (chains, 100),
    "one-file": (one_file, 150),
    "crds": (large_crds, 150),
}
