import threading

from tests.support.cluster import namespace_object, widget_definition
from tests.support.flux import config_map, resource, unit
from tests.support.reports import outcomes, sent


def test_units_follow_their_parents_and_dependencies(sync_units, proxy):
    units = unit("c", needs=["nested"]), unit("b", needs=["a"]), unit("a")
    assert sync_units(*units, holding="a b c nested", files={"b/unit.yaml": unit("nested")}).ok
    assert sent(proxy) == ["a", "b", "nested", "c"]


def test_independent_units_run_side_by_side(sync_units, proxy):
    both = threading.Barrier(2, timeout=30)

    def meet(method, path):
        if method == "PATCH":
            both.wait()

    proxy.fault = meet
    assert sync_units(unit("a"), unit("b"), holding="a b").ok


def test_a_failing_unit_stops_only_what_needs_it(sync_units, proxy, namespace):
    files = {"refused/map.yaml": config_map("Bad", namespace) + unit("child"), "broken/map.yaml": "a: ["}
    units = (
        unit("refused"),
        unit("broken"),
        unit("a", needs=["broken"]),
        unit("b", needs=["child"]),
        unit("c"),
    )
    report = sync_units(*units, holding="a b c child", files=files)
    assert outcomes(report) == {
        **dict.fromkeys(["refused", "broken"], "failed"),
        **dict.fromkeys(["a", "b", "child"], "blocked"),
        "c": "applied",
    }
    assert len(report.errors) == 2
    assert sorted(sent(proxy)) == ["Bad", "c"]


def test_missing_dependencies_and_cycles_are_named(sync_units, proxy):
    units = unit("a", needs=["b"]), unit("b", needs=["a"]), unit("c", needs=["absent"]), unit("d")
    errors = "\n".join(map(str, sync_units(*units, holding="a b c d").errors))
    assert "dependency cycle: flux-system/a -> flux-system/b -> flux-system/a" in errors
    assert "depends on flux-system/absent" in errors
    assert sent(proxy) == ["d"]


def test_a_suspended_unit_holds_what_needs_it_and_is_no_failure(sync_units, proxy):
    units = unit("a", suspend=True), unit("b", needs=["child"])
    report = sync_units(*units, holding="a b child", files={"a/unit.yaml": unit("child")})
    assert outcomes(report) == {"a": "suspended", "child": "waiting", "b": "waiting"}
    assert report.ok
    assert sent(proxy) == []


def test_neither_ciphertext_nor_a_placeholder_is_applied(sync_units, proxy, namespace):
    ciphertext = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"
    encrypted = resource(
        "v1", "Secret", "s", namespace, stringData={"key": ciphertext}, sops={"mac": ciphertext}
    )
    report = sync_units(unit("a"), holding="a", files={"a/secret.yaml": encrypted})
    assert "encrypted with SOPS" in str(report.errors[0])
    assert sent(proxy) == []


def test_a_flux_unit_has_no_default_namespace(sync_units, proxy):
    report = sync_units(unit("a"), holding="a", files={"a/bare.yaml": config_map("bare")})
    assert "ConfigMap/bare: has no namespace" in str(report.errors[0])
    assert sent(proxy) == []


def test_a_unit_goes_again_when_another_brings_what_it_lacked(sync_units, namespace):
    group, other = f"{namespace}.example", f"{namespace}-b"
    files = {
        "a/all.yaml": config_map("early", namespace) + config_map("a", other),
        "b/all.yaml": resource(f"{group}/v1", "Widget", "b", namespace),
        "late/all.yaml": widget_definition(group) + namespace_object(other),
    }
    units = unit("a"), unit("b"), unit("first"), unit("late", needs=["first"]), unit("c", needs=["a"])
    report = sync_units(*units, holding="first c", files=files)
    assert report.summary() == "7 created"


def test_variables_come_from_another_unit_or_the_cluster(sync_units, kubectl, namespace, live):
    kubectl("create", "namespace", namespace)
    kubectl("create", "configmap", "outside", "-n", namespace, "--from-literal=two=y")

    def reading(name, *sources):
        variables = {"substituteFrom": [{"kind": "ConfigMap", **source} for source in sources]}
        return unit(name, namespace=namespace, postBuild=variables)

    report = sync_units(
        reading("a", {"name": "inside", "optional": True}, {"name": "outside"}),
        reading("b", {"name": "absent"}),
        unit("supplier"),
        holding="b",
        files={
            "a/map.yaml": config_map("a", namespace, text="${one:=default}-${two}"),
            "supplier/map.yaml": config_map("inside", namespace, one="x"),
        },
    )
    assert live("configmap", "a")["data"] == {"text": "x-y"}
    assert outcomes(report) == {"a": "applied", "b": "waiting", "supplier": "applied"}


def test_equal_copies_are_shared_and_a_differing_one_fails(sync_units, proxy, namespace, live):
    same, different = config_map("shared", namespace, key="1"), config_map("shared", namespace, key="2")
    units = unit("a"), unit("b"), unit("c")
    report = sync_units(*units, files={"a/map.yaml": same, "b/map.yaml": same, "c/map.yaml": different})
    assert outcomes(report) == {"a": "applied", "b": "applied", "c": "failed"}
    assert live("configmap", "shared")["data"] == {"key": "1"}
    sync_units(*units)
    assert sent(proxy) == []


def test_many_units_share_few_writes_of_the_state(sync_units, proxy):
    names = [f"u{n}" for n in range(120)]
    assert sync_units(*map(unit, names), holding=" ".join(names)).summary() == "120 created"
    assert len(proxy.paths("PUT")) <= 12
    sync_units(*map(unit, names))
    assert len(proxy.requests) == 5  # The state, the controls, two looks for Flux, and one list.


def test_a_unit_that_only_a_later_render_declares_waits(sync_units, namespace):
    optional = {
        "substitute": {"any": "1"},
        "substituteFrom": [{"kind": "ConfigMap", "name": "vars", "optional": True}],
    }
    report = sync_units(
        unit("parent", namespace=namespace, postBuild=optional),
        unit("vars", namespace=namespace, needs=["parent"]),
        unit("paused", suspend=True),
        holding="child paused",
        files={
            "parent/all.yaml": unit("${child:=early}", "./child"),
            "vars/all.yaml": config_map("vars", namespace, child="late"),
        },
    )
    assert outcomes(report).items() >= {"early": "applied", "late": "waiting"}.items()
