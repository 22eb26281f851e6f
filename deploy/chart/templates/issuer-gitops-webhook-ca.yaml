{{- if and (.Values.webhook).enabled ((.Values.webhook).certManager).enabled (((.Values.webhook).certManager).authority).enabled }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook-ca
  namespace: {{ quote $namespace }}
spec:
  ca:
    secretName: gitops-webhook-ca
{{- end }}
