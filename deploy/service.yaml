# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: reconciler
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
    sync.gitops/part-of: default
  name: gitops
  namespace: gitops-system
spec:
  ports:
  - name: http
    port: 8080
    targetPort: http
  selector:
    app.kubernetes.io/component: reconciler
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
