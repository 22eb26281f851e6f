# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: gitops-system
spec:
  ports:
  - name: https
    port: 443
    targetPort: https
  selector:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
