"""What an installer can set, through the real helm."""

from pathlib import Path

import pytest

from gitops.manifest.objects import clone
from tests.support.bodies import deployment, resource
from tests.support.charts import differing, helm

SHOP = Path(__file__).with_name("shop.yaml").read_text()
POD = ("spec", "template", "spec")
APP = (*POD, "containers", 0)
GONE = object()


@pytest.fixture(scope="module")
def shop(export):
    return export(SHOP)


@pytest.fixture(scope="module")
def defaults(shop):
    return shop.render()


def checksum(body):
    return body["spec"]["template"]["metadata"]["annotations"]["checksum/config"]


def test_defaults_give_back_the_input(shop, defaults):
    helm("lint", "--strict", shop.folder)
    assert differing(shop.source, defaults) == []


@pytest.mark.parametrize(
    ("setting", "kind", "path", "value"),
    [
        ("web.replicas=0", "Deployment", ("spec", "replicas"), 0),
        ("web.replicas=null", "Deployment", ("spec", "replicas"), GONE),
        ("web.app.image.tag=1.2", "Deployment", (*APP, "image"), "registry.example:5000/web:1.2"),
        ("web.app.image.tag=2000000", "Deployment", (*APP, "image"), "registry.example:5000/web:2000000"),
        ("web.app.image.tag=sha256:ab", "Deployment", (*APP, "image"), "registry.example:5000/web@sha256:ab"),
        ("web.app.image.tag=null", "Deployment", (*APP, "image"), "registry.example:5000/web"),
        ("web.app.env.logLevel=false", "Deployment", (*APP, "env", 0, "value"), "false"),
        ("web.app.env.logLevel=null", "Deployment", (*APP, "env", 0), GONE),
        ("web.app.resources=null", "Deployment", (*APP, "resources"), GONE),
        ("web.app.resources.limits.cpu=1", "Deployment", (*APP, "resources", "limits", "cpu"), 1),
        ("web.nodeSelector.zone=1", "Deployment", (*POD, "nodeSelector"), {"zone": "1"}),
        ("web.tolerations[0].key=a", "Deployment", (*POD, "tolerations"), [{"key": "a"}]),
        ("web.podLabels.app=x,web.podLabels.v=1", "Deployment", (*POD[:2], "metadata", "labels", "v"), "1"),
        ("web.type=NodePort", "Service", ("spec", "type"), "NodePort"),
        ("web.serviceAccount.annotations.a=b", "ServiceAccount", ("metadata", "annotations"), {"a": "b"}),
        ("report.schedule=@daily", "CronJob", ("spec", "schedule"), "@daily"),
        ("pvc.data.storageClass=", "PersistentVolumeClaim", ("spec", "storageClassName"), ""),
        (
            "pvc.data.storageRequest=2Gi",
            "PersistentVolumeClaim",
            ("spec", "resources", "requests", "storage"),
            "2Gi",
        ),
    ],
)
def test_a_value_changes_its_field_alone(shop, defaults, setting, kind, path, value):
    wanted = clone(defaults)
    holder = next(body for key, body in wanted.items() if key.kind == kind)
    for step in path[:-1]:
        holder = holder[step]
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    assert shop.render("--set", setting) == wanted


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("wbe.replicas=1", "wbe"),
        ("web.replica=1", "replica"),
        ("web.replicas=many", "replicas"),
        ("web.app.image=web", "image"),
        ("web.app.resources.limit.cpu=1", "limit"),
        ("web.type=Nodeport", "type"),
    ],
)
def test_the_schema_refuses_typos_and_wrong_types(shop, setting, named):
    refusal = shop.refusal("--set", setting)
    assert "schema" in refusal
    assert named in refusal


def test_extra_variables_follow_those_of_the_input(shop):
    body = shop.one("Deployment", "--set-json", 'web.app.extraEnv=[{"name":"A","value":"b"}]')
    names = [variable["name"] for variable in body["spec"]["template"]["spec"]["containers"][0]["env"]]
    assert names == ["LOG_LEVEL", "DB", "PASSWORD", "A"]


def test_workloads_roll_when_their_config_or_secret_changes(shop):
    settings = [
        "web.replicas=2",
        "settings.mode=slow",
        "settings.appYaml.server.port=1",
        "login.password=new",
    ]
    assert len({checksum(shop.one("Deployment", "--set", setting)) for setting in settings}) == len(settings)


def test_the_main_namespace_moves_with_what_refers_to_it(shop):
    moved = {key.kind: body for key, body in shop.render("-n", "b", "--set=useReleaseNamespace=true").items()}
    assert "Namespace" not in moved
    binding = moved.pop("RoleBinding")
    assert (binding["metadata"]["namespace"], binding["subjects"][0]["namespace"]) == ("kube-system", "b")
    assert {body["metadata"]["namespace"] for body in moved.values()} == {"b"}
    container = moved["Deployment"]["spec"]["template"]["spec"]["containers"][0]
    assert container["args"][1] == "b/shop-settings"
    assert container["env"][1]["value"] == "shop-db.b.svc:5432"


def test_names_that_give_the_same_key_keep_values_of_their_own(export):
    places = [
        ("a-b", "x"),
        ("a.b", "x"),
        ("a-b", "y"),
        ("a--b", "x"),
        ("global", "x"),
        ("1", "x"),
        ("on", "x"),
    ]
    objects = [
        resource("v1", "ConfigMap", name, place, data={"LOG_LEVEL": f"{name}{place}", "log.level": "other"})
        for name, place in places
    ]
    objects.append(deployment("a-b", "x"))
    objects[-1]["spec"]["template"]["spec"]["containers"][0]["name"] = "replicas"
    chart = export(objects)
    assert differing(chart.source, chart.render()) == []


def test_fields_that_helm_or_the_schema_would_not_take_come_back(export):
    body = deployment("web", "x", replicas="${COUNT}", strategy={"type": "Recreate", "rollingUpdate": None})
    body["spec"]["template"]["spec"] |= {"securityContext": {"runAsUser": 2**60 + 1}, "tolerations": []}
    body["spec"]["template"]["spec"]["containers"][0] |= {"resources": {"future": 1}, "env": [], "args": None}
    chart = export([body])
    assert differing(chart.source, chart.render()) == []


def test_objects_can_depend_on_a_value(export):
    options = ["--optional=jobs.enabled=CronJob/*", "--optional=storage=*/shop-data", "--off=jobs.enabled"]
    chart = export(SHOP, *options, "--key=jobs=cronjob/shop-report")
    assert differing(chart.source, chart.render()) == ["CronJob/shop/shop-report"]
    assert chart.one("CronJob", "--set=jobs.enabled=true,jobs.suspend=true")["spec"]["suspend"] is True
    assert "PersistentVolumeClaim" not in {key.kind for key in chart.render("--set=storage=false")}


def test_config_can_stay_one_string(export):
    chart = export(SHOP, "--config-values=string")
    assert chart.values["settings"]["appYaml"].startswith("# The server.\n")
    assert differing(chart.source, chart.render()) == []


def test_the_value_of_a_variable_or_toleration_is_text(shop):
    settings = "web.app.extraEnv[0].name=A,web.app.extraEnv[0].value=1,web.tolerations[0].value=true"
    pod = shop.one("Deployment", "--set", settings)["spec"]["template"]["spec"]
    assert pod["containers"][0]["env"][-1] == {"name": "A", "value": "1"}
    assert pod["tolerations"] == [{"value": "true"}]


def test_a_tag_that_helm_read_as_a_fraction_is_refused(shop, tmp_path):
    (tmp_path / "values.yaml").write_text("web: {app: {image: {tag: 1.10}}}")
    assert "tag" in shop.refusal("--values", tmp_path / "values.yaml")


def test_a_move_changes_each_mention_once_and_no_longer_name(export):
    text = (
        "db.NS.svc db.NS,db.NS db.apple.com mydb.app namespace=NS namespace=app2 serviceaccount:NS:x\ndb.NS"
    )
    settings = resource("v1", "ConfigMap", "hosts", "app", data={"hosts": text.replace("NS", "app")})
    settings["metadata"]["annotations"] = dict(settings["data"])
    chart = export([resource("v1", "Service", "db", "app"), settings])
    moved = chart.one("ConfigMap", "-n", "app-prod", "--set=useReleaseNamespace=true")
    assert moved["data"] == moved["metadata"]["annotations"] == {"hosts": text.replace("NS", "app-prod")}
