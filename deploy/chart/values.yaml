# Written by `gitops chart`. Override these with --set or --values.
useReleaseNamespace: false
createNamespaces: true
webhook:
  enabled: false
  certManager:
    enabled: true
    authority:
      enabled: true
      issuerRef:
        kind: Issuer
        name: gitops-webhook-root
      duration: 87600h
      renewBefore: ""
    issuerRef:
      kind: Issuer
      name: gitops-webhook-ca
    duration: ""
    renewBefore: ""
  replicas: 2
  revisionHistoryLimit: null
  strategy: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}
  topologySpreadConstraints:
  - labelSelector:
      matchLabels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/instance: default
        app.kubernetes.io/name: gitops
    maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
  priorityClassName: ""
  imagePullSecrets: []
  podSecurityContext:
    fsGroup: 65532
    runAsGroup: 65532
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile:
      type: RuntimeDefault
  podLabels: {}
  podAnnotations: {}
  webhook:
    image:
      repository: gitops
      tag: 0.1.0
    extraEnv: []
    args:
    - webhook
    - --configmap
    - gitops-system/default
    - --tls-cert
    - /etc/gitops/tls/tls.crt
    - --tls-key
    - /etc/gitops/tls/tls.key
    - --port
    - "8443"
    imagePullPolicy: null
    resources:
      limits:
        memory: 1Gi
      requests:
        cpu: 100m
        memory: 128Mi
    containerSecurityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
  type: ClusterIP
  ports:
  - name: https
    port: 443
    targetPort: https
  loadBalancerSourceRanges: []
  annotations: {}
  serviceAccount:
    annotations: {}
  failurePolicy: Fail
  timeoutSeconds: 5
  caBundle: ""
  minAvailable: null
  maxUnavailable: 1
gitops:
  replicas: 1
  revisionHistoryLimit: null
  strategy: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  affinity: {}
  topologySpreadConstraints:
  - labelSelector:
      matchLabels:
        app.kubernetes.io/component: reconciler
        app.kubernetes.io/instance: default
        app.kubernetes.io/name: gitops
    maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
  priorityClassName: ""
  imagePullSecrets: []
  podSecurityContext:
    fsGroup: 65532
    runAsGroup: 65532
    runAsNonRoot: true
    runAsUser: 65532
    seccompProfile:
      type: RuntimeDefault
  podLabels: {}
  podAnnotations: {}
  reconciler:
    image:
      repository: gitops
      tag: 0.1.0
    env:
      gitopsCacheDir: /var/cache/gitops
    extraEnv: []
    args:
    - run
    - --configmap
    - gitops-system/default
    imagePullPolicy: null
    resources:
      limits:
        memory: 1Gi
      requests:
        cpu: 100m
        memory: 128Mi
    containerSecurityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
  type: ClusterIP
  ports:
  - name: http
    port: 8080
    targetPort: http
  loadBalancerSourceRanges: []
  annotations: {}
  serviceAccount:
    annotations: {}
config:
  configYaml:
    apiVersion: config.gitops/v1
    kind: ReconcilerConfig
    policy:
      requiredLabels: []
    scheduling:
      repeatInterval: 1m
    source:
      url: https://git.example/fleet.git
