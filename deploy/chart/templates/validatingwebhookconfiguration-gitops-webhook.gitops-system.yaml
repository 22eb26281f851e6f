{{- if (.Values.webhook).enabled }}
{{- $values := .Values.webhook | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  annotations:
    cert-manager.io/inject-ca-from: {{ include "gitops.v1.json" ("gitops-system/gitops-webhook" | list "gitops-system" $namespace (list "((?:^|[^\\w./-]|\\\\[nrt]))gitops\\-system(/gitops\\-webhook(?:[^\\w./:@-]|$))") | include "gitops.v1.moved") }}
  labels:
    sync.gitops/part-of: default
  name: {{ include "gitops.v1.json" ("gitops-webhook.gitops-system" | list "gitops-system" $namespace (list "((?:^|[^\\w./-]|\\\\[nrt])gitops\\-webhook\\.)gitops\\-system([^\\w.-]|$)") | include "gitops.v1.moved") }}
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: gitops-webhook
      namespace: {{ quote $namespace }}
      path: /validate
      port: 443
    {{- if $values.caBundle }}
    caBundle: {{ include "gitops.v1.json" $values.caBundle }}
    {{- end }}
  {{- if not (kindIs "invalid" $values.failurePolicy) }}
  failurePolicy: {{ include "gitops.v1.json" $values.failurePolicy }}
  {{- end }}
  matchConditions:
  - expression: request.kind.kind != 'Pod' || oldObject == null || object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})
    name: may-lack-a-label
  name: workloads.labels.gitops
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - {{ quote $namespace }}
      - cert-manager
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - pods
    - pods/status
    - podtemplates
    - replicationcontrollers
    scope: '*'
  - apiGroups:
    - apps
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - daemonsets
    - deployments
    - replicasets
    - statefulsets
    scope: '*'
  - apiGroups:
    - batch
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - cronjobs
    - jobs
    scope: '*'
  - apiGroups:
    - apps.kruise.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - broadcastjobs
    - clonesets
    - daemonsets
    - statefulsets
    scope: '*'
  - apiGroups:
    - apps.openshift.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - deploymentconfigs
    scope: '*'
  - apiGroups:
    - argoproj.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - rollouts
    scope: '*'
  - apiGroups:
    - batch.volcano.sh
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobs
    scope: '*'
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobsets
    scope: '*'
  - apiGroups:
    - keda.sh
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - scaledjobs
    scope: '*'
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - leaderworkersets
    scope: '*'
  - apiGroups:
    - ray.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - rayclusters
    scope: '*'
  - apiGroups:
    - serving.knative.dev
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - configurations
    - services
    scope: '*'
  sideEffects: None
  {{- if not (kindIs "invalid" $values.timeoutSeconds) }}
  timeoutSeconds: {{ include "gitops.v1.json" $values.timeoutSeconds }}
  {{- end }}
{{- end }}
