"""Random objects of many kinds that refer to each other by name."""

from tests.kustomize.overlays_dice import Plain, Quoted

NAMESPACES = ["default", "one", "two"]
IMAGES = [
    "nginx",
    "nginx:1.25",
    "host:5000/team/app:v1",
    "redis@sha256:" + "ab" * 32,
    "busybox:1@sha256:" + "c" * 64,
]
RBAC = "rbac.authorization.k8s.io"
VARIABLES = ["HOST", "PORT", "OTHER"]
WORKLOADS = ["Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"]

API_VERSIONS = {
    "v1": "ConfigMap Secret Service ServiceAccount Pod PersistentVolumeClaim PersistentVolume Namespace "
    "ReplicationController",
    "apps/v1": "Deployment StatefulSet DaemonSet ReplicaSet",
    "batch/v1": "Job CronJob",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "policy/v1": "PodDisruptionBudget",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    f"{RBAC}/v1": "Role ClusterRole RoleBinding ClusterRoleBinding",
    "storage.k8s.io/v1": "StorageClass",
    "scheduling.k8s.io/v1": "PriorityClass",
    "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration MutatingWebhookConfiguration "
    "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "apiregistration.k8s.io/v1": "APIService",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "example.com/v1": "Widget",
}
API_VERSION = {kind: version for version, kinds in API_VERSIONS.items() for kind in kinds.split()}
KINDS = [*API_VERSION, *["Deployment", "ConfigMap", "Service", "ServiceAccount", "Widget", "RoleBinding"] * 3]


class Objects:
    """Makes objects. `known` lists the names of each kind that a reference is likely to use."""

    def __init__(self, dice):
        self.dice = dice
        self.known = {}

    def new_name(self, kind):
        """Unique within the kind, and often shared with other kinds."""
        names = self.known.setdefault(kind, [])
        names.append(f"{self.dice.choice(['web', 'db'])}{len(names)}")
        return names[-1]

    def ref(self, kind):
        return self.dice.choice([*self.known.get(kind, [])[-3:] * 3, "web0"])

    def make(self, kind, name, namespace):
        dice = self.dice
        metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
        metadata |= dice.maybe(labels=dice.labels(), annotations=dice.annotations())
        metadata |= dice.maybe(0.1, finalizers=dice.some(["a", "b", "c"], 3), creationTimestamp=None)
        if dice.chance(0.04):
            metadata["annotations"] = {"count": dice.choice([1, True, Plain("1.10")])}
        return {"apiVersion": API_VERSION[kind], "kind": kind, "metadata": metadata, **self.fields(kind)}

    def fields(self, kind):
        for make in (self.workload, self.access, self.network, self.other):
            if (fields := make(kind)) is not None:
                return fields
        return {}

    def workload(self, kind):
        dice = self.dice
        if kind not in (*WORKLOADS, "Pod", "DaemonSet", "Job", "CronJob"):
            return None
        labels = dice.labels(1)
        template = {**dice.maybe(0.8, metadata={"labels": labels}), "spec": self.pod()}
        if kind == "Pod":
            return {"spec": template["spec"]}
        if kind == "CronJob":
            return {"spec": {"schedule": "0 * * * *", "jobTemplate": {"spec": {"template": template}}}}
        selector = dict(labels) if kind == "ReplicationController" else {"matchLabels": dict(labels)}
        spec = {**dice.maybe(0.7, replicas=dice.randint(0, 3), selector=selector), "template": template}
        if kind == "StatefulSet":
            claim = {"metadata": {"name": "data"}, "spec": {"storageClassName": self.ref("StorageClass")}}
            spec |= dice.maybe(0.7, serviceName=self.ref("Service"), volumeClaimTemplates=[claim])
        return {"spec": spec}

    def pod(self):
        dice = self.dice
        selector = {"labelSelector": {"matchLabels": dice.labels(1)}, "topologyKey": dice.word()}
        return {
            "containers": [self.container(name) for name in dice.some(["app", "app2", "side"], 3, 1)]
        } | dice.maybe(
            0.3,
            initContainers=[self.container("init")],
            serviceAccountName=self.ref("ServiceAccount"),
            priorityClassName=self.ref("PriorityClass"),
            imagePullSecrets=[{"name": self.ref("Secret")}],
            volumes=[self.volume(name) for name in dice.some(["a", "b", "c"], 3)],
            tolerations=[{"key": dice.word(), **dice.maybe(value=Plain(""))}],
            nodeSelector=dice.choice([dice.labels(), dice.labels(1), None, Plain("")]),
            affinity={
                "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [dict(selector)]}
            },
            topologySpreadConstraints=[selector | dice.maybe(whenUnsatisfiable="DoNotSchedule")],
        )

    def container(self, name):
        dice = self.dice
        variable = f"$({dice.choice(VARIABLES)})"
        return {"name": name, "image": dice.choice(IMAGES)} | dice.maybe(
            0.4,
            args=dice.some(["-v", "--at=a:1", variable, f"--to={variable}/x", f"${variable}"], 3),
            env=[self.variable(dice.choice("ABCDEFG"), variable) for _ in range(dice.randint(0, 3))],
            envFrom=[
                {"configMapRef": {"name": self.ref("ConfigMap")}},
                {"secretRef": {"name": self.ref("Secret")}},
            ],
            ports=self.ports("containerPort"),
            resources={"limits": {"cpu": dice.choice([1, "1", "500m", Quoted("250m"), Plain("0.50")])}},
            volumeMounts=[{"name": "a", "mountPath": path} for path in dice.some(["/a", "/b"])],
        )

    def variable(self, name, expression):
        field, kind = self.dice.choice([("configMapKeyRef", "ConfigMap"), ("secretKeyRef", "Secret")])
        if self.dice.chance(0.3):
            return {"name": name, "valueFrom": {field: {"name": self.ref(kind), "key": "a"}}}
        return {"name": name, "value": self.dice.choice([self.dice.text(), self.dice.text(), expression])}

    def ports(self, key):
        dice = self.dice
        return [
            {key: dice.choice([53, 80, 443, 8080])}
            | dice.maybe(name=dice.word(), protocol=dice.choice(["TCP", "TCP", "UDP"]))
            for _ in range(dice.randint(1, 3))
        ]

    def volume(self, name):
        config, secret = {"name": self.ref("ConfigMap")}, self.ref("Secret")
        sources = [
            {"configMap": config},
            {"secret": {"secretName": secret}},
            {"projected": {"sources": [{"configMap": config}, {"secret": {"name": secret}}]}},
            {"persistentVolumeClaim": {"claimName": self.ref("PersistentVolumeClaim")}},
            {"emptyDir": self.dice.choice([{}, Plain("")])},
        ]
        return {"name": name, **self.dice.choice(sources)}

    def access(self, kind):
        dice = self.dice
        if kind in ("Role", "ClusterRole"):
            resource, named = dice.choice([("secrets", "Secret"), ("configmaps", "ConfigMap")])
            return {"rules": [{"resources": [resource], "resourceNames": [self.ref(named), "other"]}]}
        if kind in ("RoleBinding", "ClusterRoleBinding"):
            role = dice.choice(["Role", "ClusterRole"])
            subjects = [
                {"kind": dice.choice(["ServiceAccount"] * 4 + ["User"])}
                | {"name": dice.choice([self.ref("ServiceAccount")] * 3 + ["default"])}
                | dice.maybe(0.6, namespace=dice.choice(NAMESPACES))
                for _ in range(dice.randint(1, 3))
            ]
            return {"roleRef": {"apiGroup": RBAC, "kind": role, "name": self.ref(role)}, "subjects": subjects}
        if kind == "ServiceAccount":
            return dice.maybe(imagePullSecrets=[{"name": self.ref("Secret")}], secrets=[{"name": "web0"}])
        if kind == "ValidatingAdmissionPolicyBinding":
            return {"spec": {"policyName": self.ref("ValidatingAdmissionPolicy")}}
        return None

    def network(self, kind):
        dice = self.dice
        service = {"name": self.ref("Service"), **dice.maybe(0.7, namespace=dice.choice(NAMESPACES))}
        if kind == "Service":
            return {"spec": {"ports": self.ports("port"), **dice.maybe(0.7, selector=dice.labels(1))}}
        if kind == "Ingress":
            paths = [{"path": "/", "backend": {"service": {"name": service["name"]}}}]
            rules = [{"host": dice.choice(["a.example", "$(HOST)"]), "http": {"paths": paths}}]
            return {"spec": {"rules": rules, "tls": [{"secretName": self.ref("Secret")}]}}
        if kind == "NetworkPolicy":
            peers = [{"podSelector": dice.maybe(matchLabels=dice.labels(1))}]
            return {
                "spec": {"podSelector": dice.maybe(matchLabels=dice.labels(1)), "ingress": [{"from": peers}]}
            }
        if kind.endswith("WebhookConfiguration"):
            return {"webhooks": [{"name": "hook.example", "clientConfig": {"service": service}}]}
        if kind == "APIService":
            return {"spec": {"service": service}}
        if kind == "CustomResourceDefinition":
            return {"spec": dice.maybe(conversion={"webhook": {"clientConfig": {"service": service}}})}
        return None

    def other(self, kind):
        dice = self.dice
        if kind == "ConfigMap":
            files = dice.maybe(
                0.3, json='{"a": {"name": "x", "b": 1}}', yaml="# Top\na:\n    name: 'x' # Side\n"
            )
            return {"data": {key: dice.text() for key in dice.some("abc", 3, 1)} | files}
        if kind == "Secret":
            return dice.maybe(0.7, data={"a": "YQ=="}, stringData={"b": dice.text()}, type="Opaque")
        if kind == "HorizontalPodAutoscaler":
            target = dice.choice(WORKLOADS)
            return {"spec": {"scaleTargetRef": {"kind": target, "name": self.ref(target)}, "maxReplicas": 3}}
        if kind == "PodDisruptionBudget":
            return {"spec": dice.maybe(0.8, selector={"matchLabels": dice.labels(1)}, minAvailable=1)}
        if kind == "PersistentVolumeClaim":
            names = {"volumeName": self.ref("PersistentVolume"), "storageClassName": self.ref("StorageClass")}
            return {"spec": dice.maybe(0.7, **names)}
        if kind == "Widget":
            spec = {key: dice.value() for key in dice.some("wxyz", 4, 1)}
            pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [self.container("app")]}}
            return {
                "spec": spec
                | dice.maybe(0.3, pod=pod, template={"spec": self.pod()}, config=self.ref("ConfigMap"))
            }
        return None
