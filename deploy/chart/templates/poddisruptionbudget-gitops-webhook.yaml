{{- if (.Values.webhook).enabled }}
{{- $values := .Values.webhook | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: {{ quote $namespace }}
spec:
  {{- if not (kindIs "invalid" $values.maxUnavailable) }}
  maxUnavailable: {{ include "gitops.v1.json" $values.maxUnavailable }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/instance: default
      app.kubernetes.io/name: gitops
  {{- if not (kindIs "invalid" $values.minAvailable) }}
  minAvailable: {{ include "gitops.v1.json" $values.minAvailable }}
  {{- end }}
{{- end }}
