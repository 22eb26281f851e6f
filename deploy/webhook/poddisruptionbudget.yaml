# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: gitops-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/instance: default
      app.kubernetes.io/name: gitops
