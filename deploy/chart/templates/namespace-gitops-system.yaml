{{- if and .Values.createNamespaces (not .Values.useReleaseNamespace) }}
apiVersion: v1
kind: Namespace
metadata:
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
    sync.gitops/part-of: default
  name: gitops-system
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
