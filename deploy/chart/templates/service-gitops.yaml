{{- $values := .Values.gitops | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: reconciler
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
    sync.gitops/part-of: default
  name: gitops
  namespace: {{ quote $namespace }}
  {{- if $values.annotations }}
  annotations: {{ include "gitops.v1.stringMap" $values.annotations }}
  {{- end }}
spec:
  {{- if not (kindIs "invalid" $values.ports) }}
  ports: {{ include "gitops.v1.json" $values.ports }}
  {{- end }}
  selector:
    app.kubernetes.io/component: reconciler
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
  {{- if and $values.type (ne $values.type "ClusterIP") }}
  type: {{ include "gitops.v1.json" $values.type }}
  {{- end }}
  {{- if $values.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ include "gitops.v1.stringList" $values.loadBalancerSourceRanges }}
  {{- end }}
