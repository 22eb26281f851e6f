# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- namespace.yaml
- serviceaccount.yaml
- clusterrolebinding.yaml
- configmap.yaml
- service.yaml
- deployment.yaml
