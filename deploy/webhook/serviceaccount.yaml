# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: gitops-system
