# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: gitops-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-webhook
subjects:
- kind: ServiceAccount
  name: gitops-webhook
  namespace: gitops-system
