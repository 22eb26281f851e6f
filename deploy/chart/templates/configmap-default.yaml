{{- $values := .Values.config | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: v1
data:
  {{- if not (kindIs "invalid" $values.configYaml) }}
  config.yaml: {{ include "gitops.v1.entry" (include "gitops.v1.config" (list $ "files/configmap-default/1-configYaml.json" $values.configYaml)) }}
  {{- end }}
kind: ConfigMap
metadata:
  labels:
    sync.gitops/part-of: default
  name: default
  namespace: {{ quote $namespace }}
