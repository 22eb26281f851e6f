{{- $values := .Values.gitops | default dict }}
{{- $namespace := .Values.useReleaseNamespace | empty | ternary "gitops-system" .Release.Namespace }}
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: reconciler
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
    sync.gitops/part-of: default
  name: gitops
  namespace: {{ quote $namespace }}
spec:
  {{- if not (kindIs "invalid" $values.replicas) }}
  replicas: {{ include "gitops.v1.json" $values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/component: reconciler
      app.kubernetes.io/instance: default
      app.kubernetes.io/name: gitops
  template:
    metadata:
      labels:
        app.kubernetes.io/component: reconciler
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
        {{- if not (kindIs "invalid" ($values.reconciler).args) }}
        args: {{ include "gitops.v1.stringList" ($values.reconciler).args | list "gitops-system" $namespace (list "((?:^|[^\\w./-]|\\\\[nrt]))gitops\\-system(/default(?:[^\\w./:@-]|$))") | include "gitops.v1.moved" }}
        {{- end }}
        env:
        {{- if not (kindIs "invalid" (($values.reconciler).env).gitopsCacheDir) }}
        - name: GITOPS_CACHE_DIR
          value: {{ include "gitops.v1.string" (($values.reconciler).env).gitopsCacheDir }}
        {{- end }}
        {{- range ($values.reconciler).extraEnv }}
        - {{ include "gitops.v1.valued" . }}
        {{- end }}
        image: {{ include "gitops.v1.image" (list ($values.reconciler).image "gitops.reconciler.image") }}
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 20
          timeoutSeconds: 5
        name: reconciler
        ports:
        - containerPort: 8080
          name: http
        readinessProbe:
          httpGet:
            path: /readyz
            port: http
          periodSeconds: 5
          timeoutSeconds: 5
        {{- if not (kindIs "invalid" ($values.reconciler).resources) }}
        resources: {{ include "gitops.v1.json" ($values.reconciler).resources }}
        {{- end }}
        {{- if not (kindIs "invalid" ($values.reconciler).containerSecurityContext) }}
        securityContext: {{ include "gitops.v1.json" ($values.reconciler).containerSecurityContext }}
        {{- end }}
        startupProbe:
          failureThreshold: 90
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 5
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /var/cache/gitops
          name: cache
        - mountPath: /tmp
          name: tmp
        {{- if not (kindIs "invalid" ($values.reconciler).imagePullPolicy) }}
        imagePullPolicy: {{ include "gitops.v1.json" ($values.reconciler).imagePullPolicy }}
        {{- end }}
      enableServiceLinks: false
      {{- if not (kindIs "invalid" $values.nodeSelector) }}
      nodeSelector: {{ include "gitops.v1.stringMap" $values.nodeSelector }}
      {{- end }}
      {{- if not (kindIs "invalid" $values.podSecurityContext) }}
      securityContext: {{ include "gitops.v1.json" $values.podSecurityContext }}
      {{- end }}
      serviceAccountName: gitops
      {{- if not (kindIs "invalid" $values.topologySpreadConstraints) }}
      topologySpreadConstraints: {{ include "gitops.v1.json" $values.topologySpreadConstraints }}
      {{- end }}
      volumes:
      - emptyDir: {}
        name: cache
      - emptyDir:
          medium: Memory
          sizeLimit: 256Mi
        name: tmp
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
