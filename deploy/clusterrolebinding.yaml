# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops:gitops-system:default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
- kind: ServiceAccount
  name: gitops
  namespace: gitops-system
