{{- if and (.Values.webhook).enabled ((.Values.webhook).certManager).enabled }}
{{- $values := (.Values.webhook).certManager | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: {{ quote $namespace }}
spec:
  dnsNames:
  - {{ include "gitops.v1.json" ("gitops-webhook.gitops-system.svc" | list "gitops-system" $namespace (list "(\\.)gitops\\-system(\\.svc\\b)") | include "gitops.v1.moved") }}
  {{- if not (kindIs "invalid" $values.issuerRef) }}
  issuerRef: {{ include "gitops.v1.json" $values.issuerRef }}
  {{- end }}
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  secretName: gitops-webhook-tls
  {{- if $values.duration }}
  duration: {{ include "gitops.v1.json" $values.duration }}
  {{- end }}
  {{- if $values.renewBefore }}
  renewBefore: {{ include "gitops.v1.json" $values.renewBefore }}
  {{- end }}
{{- end }}
