{{- if (.Values.webhook).enabled }}
{{- $values := .Values.webhook | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: {{ quote $namespace }}
  {{- if ($values.serviceAccount).annotations }}
  annotations: {{ include "gitops.v1.stringMap" ($values.serviceAccount).annotations }}
  {{- end }}
{{- end }}
