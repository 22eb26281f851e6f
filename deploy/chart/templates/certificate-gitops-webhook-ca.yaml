{{- if and (.Values.webhook).enabled ((.Values.webhook).certManager).enabled (((.Values.webhook).certManager).authority).enabled }}
{{- $values := ((.Values.webhook).certManager).authority | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  labels:
    sync.gitops/part-of: default
  name: gitops-webhook-ca
  namespace: {{ quote $namespace }}
spec:
  commonName: gitops webhook authority
  {{- if not (kindIs "invalid" $values.duration) }}
  duration: {{ include "gitops.v1.json" $values.duration }}
  {{- end }}
  isCA: true
  {{- if not (kindIs "invalid" $values.issuerRef) }}
  issuerRef: {{ include "gitops.v1.json" $values.issuerRef }}
  {{- end }}
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Never
  secretName: gitops-webhook-ca
  {{- if $values.renewBefore }}
  renewBefore: {{ include "gitops.v1.json" $values.renewBefore }}
  {{- end }}
{{- end }}
