# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- serviceaccount.yaml
- role.yaml
- rolebinding.yaml
- issuer.yaml
- certificate.yaml
- service.yaml
- deployment.yaml
- poddisruptionbudget.yaml
- validatingwebhookconfiguration.yaml
