# Written by scripts/generate.py. Change it with an overlay: see docs/install.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: reconciler
    app.kubernetes.io/instance: default
    app.kubernetes.io/name: gitops
    sync.gitops/part-of: default
  name: gitops
  namespace: gitops-system
spec:
  replicas: 1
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
    spec:
      containers:
      - args:
        - run
        - --configmap
        - gitops-system/default
        env:
        - name: GITOPS_CACHE_DIR
          value: /var/cache/gitops
        image: gitops:0.1.0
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
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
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
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: gitops
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/component: reconciler
            app.kubernetes.io/instance: default
            app.kubernetes.io/name: gitops
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
      volumes:
      - emptyDir: {}
        name: cache
      - emptyDir:
          medium: Memory
          sizeLimit: 256Mi
        name: tmp
