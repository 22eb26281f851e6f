# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: gitops-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - default
  resources:
  - configmaps
  verbs:
  - get
