# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
    sync.gitops/part-of: default
  name: gitops-system
