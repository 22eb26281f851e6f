{{- if (.Values.webhook).enabled }}
{{- $values := .Values.webhook | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: webhook
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
    sync.gitops/part-of: default
  name: gitops-webhook
  namespace: {{ quote $namespace }}
spec:
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ include "gitops.v1.json" $values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/instance: default
      app.kubernetes.io/name: gitops
  template:
    metadata:
      labels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/instance: default
        app.kubernetes.io/name: gitops
        {{- range $key, $value := omit (default dict $values.podLabels) "app.kubernetes.io/component" "app.kubernetes.io/instance" "app.kubernetes.io/name" }}
        {{ quote $key }}: {{ include "gitops.v1.string" $value }}
        {{- end }}
      {{- if $values.podAnnotations }}
      annotations: {{ include "gitops.v1.stringMap" $values.podAnnotations }}
      {{- end }}
    spec:
      containers:
      -
        {{- if not (kindIs "invalid" ($values.webhook).args) }}
        args: {{ include "gitops.v1.stringList" ($values.webhook).args | list "gitops-system" $namespace (list "((?:^|[^\\w./-]|\\\\[nrt]))gitops\\-system(/default(?:[^\\w./:@-]|$))") | include "gitops.v1.moved" }}
        {{- end }}
        image: {{ include "gitops.v1.image" (list ($values.webhook).image "webhook.webhook.image") }}
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          httpGet:
            path: /healthz
            port: https
            scheme: HTTPS
          periodSeconds: 20
          timeoutSeconds: 5
        name: webhook
        ports:
        - containerPort: 8443
          name: https
        readinessProbe:
          httpGet:
            path: /readyz
            port: https
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 5
        {{- if not (kindIs "invalid" ($values.webhook).resources) }}
        resources: {{ include "gitops.v1.json" ($values.webhook).resources }}
        {{- end }}
        {{- if not (kindIs "invalid" ($values.webhook).containerSecurityContext) }}
        securityContext: {{ include "gitops.v1.json" ($values.webhook).containerSecurityContext }}
        {{- end }}
        startupProbe:
          failureThreshold: 90
          httpGet:
            path: /healthz
            port: https
            scheme: HTTPS
          periodSeconds: 2
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/gitops/tls
          name: tls
          readOnly: true
        {{- if ($values.webhook).extraEnv }}
        env: {{ include "gitops.v1.valuedList" ($values.webhook).extraEnv }}
        {{- end }}
        {{- if not (kindIs "invalid" ($values.webhook).imagePullPolicy) }}
        imagePullPolicy: {{ include "gitops.v1.json" ($values.webhook).imagePullPolicy }}
        {{- end }}
      enableServiceLinks: false
      {{- if not (kindIs "invalid" $values.nodeSelector) }}
      nodeSelector: {{ include "gitops.v1.stringMap" $values.nodeSelector }}
      {{- end }}
      {{- if not (kindIs "invalid" $values.podSecurityContext) }}
      securityContext: {{ include "gitops.v1.json" $values.podSecurityContext }}
      {{- end }}
      serviceAccountName: gitops-webhook
      {{- if not (kindIs "invalid" $values.topologySpreadConstraints) }}
      topologySpreadConstraints: {{ include "gitops.v1.json" $values.topologySpreadConstraints }}
      {{- end }}
      volumes:
      - name: tls
        secret:
          defaultMode: 288
          secretName: gitops-webhook-tls
      {{- if $values.tolerations }}
      tolerations: {{ include "gitops.v1.valuedList" $values.tolerations }}
      {{- end }}
      {{- if $values.affinity }}
      affinity: {{ include "gitops.v1.json" $values.affinity }}
      {{- end }}
      {{- if $values.priorityClassName }}
      priorityClassName: {{ include "gitops.v1.json" $values.priorityClassName }}
      {{- end }}
      {{- if $values.imagePullSecrets }}
      imagePullSecrets: {{ include "gitops.v1.json" $values.imagePullSecrets }}
      {{- end }}
  {{- if not (kindIs "invalid" $values.revisionHistoryLimit) }}
  revisionHistoryLimit: {{ include "gitops.v1.json" $values.revisionHistoryLimit }}
  {{- end }}
  {{- if $values.strategy }}
  strategy: {{ include "gitops.v1.json" $values.strategy }}
  {{- end }}
{{- end }}
