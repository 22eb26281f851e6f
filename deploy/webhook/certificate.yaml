# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook-ca
  namespace: gitops-system
spec:
  commonName: gitops webhook authority
  duration: 87600h
  isCA: true
  issuerRef:
    kind: Issuer
    name: gitops-webhook-root
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  secretName: gitops-webhook-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: gitops-system
spec:
  dnsNames:
  - gitops-webhook.gitops-system.svc
  issuerRef:
    kind: Issuer
    name: gitops-webhook-ca
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  secretName: gitops-webhook-tls
