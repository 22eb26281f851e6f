{{- if (.Values.webhook).enabled }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: {{ quote $namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-webhook
subjects:
- kind: ServiceAccount
  name: gitops-webhook
  namespace: {{ quote $namespace }}
{{- end }}
