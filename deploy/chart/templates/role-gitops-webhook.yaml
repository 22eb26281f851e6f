{{- if (.Values.webhook).enabled }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: {{ quote $namespace }}
rules:
- apiGroups:
  - ""
  resourceNames:
  - default
  resources:
  - configmaps
  verbs:
  - get
{{- end }}
