import json

from gitops.kustomize.tables.default_fields import DEFAULT_FIELDS
from gitops.kustomize.tables.field_specs import split_spec_path
from tests.kustomize.samples import binding, deployment, obj, pod_of, stream

ACCOUNT = {"kind": "ServiceAccount", "name": "robot", "namespace": "default"}
API_VERSIONS = {"Deployment": "apps/v1", "StatefulSet": "apps/v1", "ReplicaSet": "apps/v1"}


def api_version(of):
    return f"{of.group}/v1" if of.group else API_VERSIONS.get(of.kind, "v1")


def test_every_default_reference_follows_a_rename(agreed):
    specs = DEFAULT_FIELDS["nameReference"].specs
    targets = [
        obj(one.kind, one.kind.lower(), api=api_version(one))
        for one in sorted({spec.target for spec in specs})
    ]
    referrers = []
    for number, spec in enumerate(specs):
        value = spec.target.kind.lower()
        for key, _ in reversed(split_spec_path(spec.path)):
            value = {key: [{"name": value}] if key == "subjects" else value}
        referrers.append(obj(spec.type.kind, f"r{number}", api=api_version(spec.type), **value))
    bodies = agreed("resources: [r.yaml]\nnamePrefix: new-", {"r.yaml": stream(*targets, *referrers)})
    # Each referrer has a new name of its own, except the APIService, and holds one.
    assert json.dumps(bodies).count("new-") == len(targets) + 2 * len(referrers) - 1


def test_each_copy_of_a_base_refers_to_its_own_objects(agreed):
    pod = {"serviceAccountName": "robot", "volumes": [{"name": "v", "configMap": {"name": "settings"}}]}
    files = {
        "base/kustomization.yaml": "resources: [r.yaml]\nconfigMapGenerator: [{name: settings}]",
        "base/r.yaml": stream(
            deployment(**pod), obj("ServiceAccount", "robot"), binding("ClusterRoleBinding", "b", ACCOUNT)
        ),
        "a/kustomization.yaml": "resources: [../base]\nnamePrefix: a-",
        "b/kustomization.yaml": "resources: [../base]\nnamePrefix: b-",
        "c/kustomization.yaml": "resources: [../base]\nnameSuffix: -c\nnamespace: c",
    }
    bodies = agreed("resources: [a, b, c]", files)
    accounts = [pod_of(body)["serviceAccountName"] for body in bodies if body["kind"] == "Deployment"]
    assert accounts == ["robot-c", "a-robot", "b-robot"]


def test_a_reference_stays_in_its_namespace_but_a_subject_can_leave_it(agreed):
    files = {
        "moved/kustomization.yaml": "resources: [r.yaml]\nnamePrefix: m-",
        "moved/r.yaml": stream(
            obj("ServiceAccount", "robot", namespace="a"), obj("Secret", "key", namespace="a")
        ),
        "r.yaml": stream(
            deployment(namespace="b", imagePullSecrets=[{"name": "key"}]),
            binding("RoleBinding", "b", ACCOUNT | {"namespace": "a"}, namespace="b"),
        ),
    }
    _, bound, _, web = agreed("resources: [moved, r.yaml]", files)
    assert (bound["subjects"][0]["name"], pod_of(web)["imagePullSecrets"]) == ("m-robot", [{"name": "key"}])


def test_a_role_ref_follows_only_its_own_kind(agreed):
    role = obj("Role", "view", api="rbac.authorization.k8s.io/v1")
    bodies = agreed(
        "resources: [r.yaml]\nnamePrefix: a-", {"r.yaml": stream(role, binding("RoleBinding", "b"))}
    )
    assert bodies[1]["roleRef"]["name"] == "view"


def test_configurations_of_a_base_hold_in_the_overlay(agreed):
    files = {
        "base/kustomization.yaml": "resources: [r.yaml]\nconfigurations: [fields.yaml]",
        "base/r.yaml": stream(
            obj("Widget", "w", api="x/v1", spec={"from": [{"name": "values"}], "image": "nginx"})
        ),
        "base/fields.yaml": """
            nameReference: [{kind: ConfigMap, fieldSpecs: [{kind: Widget, path: spec/from/name}]}]
            images: [{kind: Widget, path: spec/image}]
        """,
    }
    kustomization = (
        "resources: [base]\nconfigMapGenerator: [{name: values}]\nimages: [{name: nginx, newTag: v2}]"
    )
    values, widget = agreed(kustomization, files)
    assert widget["spec"] == {"from": [{"name": values["metadata"]["name"]}], "image": "nginx:v2"}


def test_crds_declare_references(agreed):
    reference = {"x-kubernetes-object-ref-api-version": "v1", "x-kubernetes-object-ref-kind": "Secret"}
    top = {"apiVersion": {}, "kind": {}, "metadata": {}, "spec": {"$ref": "x.Spec"}}
    definitions = {
        "x.Widget": {"Schema": {"properties": top}},
        "x.Spec": {"Schema": {"properties": {"key": reference}}},
    }
    files = {
        "crd.json": json.dumps(definitions),
        "r.yaml": stream(obj("Secret", "s"), obj("Widget", "w", api="x/v1", spec={"key": {"name": "s"}})),
    }
    assert agreed("resources: [r.yaml]\ncrds: [crd.json]\nnamePrefix: a-", files)[1]["spec"]["key"] == {
        "name": "a-s"
    }


def test_vars_take_the_final_value_and_keep_its_type(agreed):
    container = {
        "name": "main",
        "args": ["$(HOST):$(PORT)", "$(PORT)", "$$(HOST)", "$(OTHER) $", "$(HOST", "$$$"],
    }
    files = {
        "base/kustomization.yaml": """
            resources: [r.yaml]
            vars:
            - {name: HOST, objref: {apiVersion: v1, kind: Service, name: db}}
            - name: PORT
              objref: {apiVersion: v1, kind: Service, name: db}
              fieldref: {fieldpath: "spec.ports[0].port"}
        """,
        "base/r.yaml": stream(
            obj("Service", "db", spec={"ports": [{"port": 80}]}), deployment(containers=[container])
        ),
    }
    arguments = pod_of(agreed("resources: [base]\nnamePrefix: a-", files)[1])["containers"][0]["args"]
    assert arguments == ["a-db:80", 80, "$(HOST)", "$(OTHER) $", "$(HOST", "$$"]


def test_an_object_with_no_namespace_does_not_tell_what_a_subjects_means(agreed):
    subject = {"kind": "ServiceAccount", "name": "robot", "namespace": "default"}
    bound = obj("RoleBinding", "b", api="rbac.authorization.k8s.io/v1", subjects=[subject])
    bound["metadata"]["namespace"] = "two"
    files = {
        "base/kustomization.yaml": "resources: [r.yaml]\nnamespace: default\nnamePrefix: p-",
        "base/r.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: one}}",
        "r.yaml": stream(bound, obj("ConfigMap", "began-in-default")),
    }
    assert agreed("resources: [base, r.yaml]", files)[1]["subjects"][0]["name"] == "p-robot"


def test_a_var_reads_a_leading_zero_as_decimal(agreed):
    kustomization = """
        resources: [r.yaml]
        vars: [{name: V, objref: {apiVersion: v1, kind: X, name: x}, fieldref: {fieldPath: mode}}]
        commonAnnotations: {a: x$(V)}
    """
    (body,) = agreed(kustomization, {"r.yaml": "{apiVersion: v1, kind: X, metadata: {name: x}, mode: 0755}"})
    assert body["metadata"]["annotations"] == {"a": "x755"}


def test_any_object_that_states_a_namespace_tells_what_a_subjects_means(agreed):
    subject = {"kind": "ServiceAccount", "name": "robot", "namespace": "default"}
    bound = obj("RoleBinding", "b", api="rbac.authorization.k8s.io/v1", subjects=[subject])
    bound["metadata"]["namespace"] = "two"
    settings = obj("ConfigMap", "began-in-default")
    settings["metadata"]["namespace"] = "default"
    files = {
        "base/kustomization.yaml": "resources: [r.yaml]\nnamespace: default\nnamePrefix: p-",
        "base/r.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: one}}",
        "r.yaml": stream(bound, settings),
    }
    assert agreed("resources: [base, r.yaml]", files)[1]["subjects"][0]["name"] == "robot"


def test_a_role_in_a_subjects_namespace_is_not_the_role_ref(agreed):
    subject = {"kind": "ServiceAccount", "name": "robot", "namespace": "one"}
    api = "rbac.authorization.k8s.io/v1"
    role = obj("Role", "view", api=api)
    role["metadata"]["namespace"] = "one"
    files = {
        "r.yaml": stream(role, obj("RoleBinding", "b", api=api, roleRef={"name": "view"}, subjects=[subject]))
    }
    assert agreed("resources: [r.yaml]\nnamePrefix: a-", files)[1]["roleRef"] == {"name": "view"}


def test_vars_make_text_of_a_field_that_a_replacement_created(agreed):
    kustomization = """
        resources: [r.yaml]
        vars: [{name: V, objref: {apiVersion: v1, kind: Pod, name: p}}]
        replacements:
        - sourceValue: "1.10"
          targets:
          - {select: {name: p}, fieldPaths: [spec.containers.0.env.0.value], options: {create: true}}
    """
    (pod,) = agreed(kustomization, {"r.yaml": stream(obj("Pod", "p"))})
    assert pod["spec"]["containers"][0]["env"] == [{"value": "1.10"}]
