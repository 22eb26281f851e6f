# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook-root
  namespace: gitops-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook-ca
  namespace: gitops-system
spec:
  ca:
    secretName: gitops-webhook-ca
