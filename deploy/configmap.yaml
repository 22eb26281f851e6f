# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: v1
data:
  config.yaml: |
    apiVersion: config.gitops/v1
    kind: ReconcilerConfig
    policy:
      requiredLabels: []
    scheduling:
      repeatInterval: 1m
    source:
      url: https://git.example/fleet.git
kind: ConfigMap
metadata:
  labels:
    sync.gitops/part-of: default
  name: default
  namespace: gitops-system
