apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop-web, namespace: shop}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {note: "{{ not a template }}"}
    spec:
      serviceAccountName: shop-web
      containers:
      - name: app
        image: registry.example:5000/web:1.0@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
        args: [--settings, shop/shop-settings]
        env:
        - {name: LOG_LEVEL, value: info}
        - {name: DB, value: "shop-db.shop.svc:5432"}
        - name: PASSWORD
          valueFrom: {secretKeyRef: {name: shop-login, key: password}}
        resources: {limits: {memory: 64Mi}}
      volumes:
      - {name: settings, configMap: {name: shop-settings}}
---
apiVersion: v1
kind: Service
metadata: {name: shop-web, namespace: shop}
spec:
  clusterIP: None
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop-web, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shop-reader, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects: [{kind: ServiceAccount, name: shop-web, namespace: shop}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop-settings, namespace: shop}
data:
  MODE: fast
  app.yaml: |
    # The server.
    server:
      port: 8080   # not 80
      ratio: 1.0
      umask: 0022
    on: yes
    nothing:
---
apiVersion: v1
kind: Secret
metadata:
  name: shop-login
  namespace: shop
data: {password: aHVudGVyLXR3bw==}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: shop-data, namespace: shop}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: shop-report, namespace: shop}
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: report, image: report}]
