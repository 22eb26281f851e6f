"""A dry run says what the next sync does, whatever has happened to Git and to the cluster."""

import random

import pytest

from gitops.cluster.resources import CONFIG_MAPS
from gitops.sync.rules import Mode
from tests.support.cluster import deployment, namespace_object
from tests.support.flux import config_map, resource, secret, unit

ROUNDS = 6
UNITS = ("a", "b", "c")


def verdicts(report):
    return {
        unit.name: (unit.outcome, sorted((one.id, one.action, one.drift) for one in unit.changes))
        for unit in report.units
    }


def random_repository(chance, namespace):
    other = f"{namespace}-b"
    kinds = (
        lambda name, value: config_map(name, namespace, key=value),
        lambda name, value: config_map(name, other, key=value),
        lambda name, value: secret(name, namespace, key=value),
        lambda name, value: deployment(name, namespace, replicas=int(value)),
        lambda name, value: resource("v1", "ConfigMap", name, namespace, data={"key": value}, immutable=True),
    )
    files = dict.fromkeys((f"{name}/all.yaml" for name in UNITS), "")
    for number in range(10):
        if chance.random() < 0.8:
            home = UNITS[number % 3] if chance.random() < 0.8 else chance.choice(UNITS)
            files[f"{home}/all.yaml"] += kinds[number % 5](f"o{number}", chance.choice("1112"))
    units = (
        unit(name, force=True, prune=chance.random() < 0.8, suspend=chance.random() < 0.1)
        for name in UNITS
        if chance.random() < 0.9
    )
    return files | {"root/all.yaml": namespace_object(other) + "".join(units)}


def meddle(chance, client, namespace):
    for live in list(client.list_metadata(CONFIG_MAPS, namespace, labels="sync.gitops/instance")):
        if (draw := chance.random()) < 0.15:
            client.delete(CONFIG_MAPS, live)
        elif draw < 0.3 and live.name in ("o0", "o5"):
            client.merge(
                CONFIG_MAPS, {"metadata": {"name": live.name, "namespace": namespace}, "data": {"key": "x"}}
            )


@pytest.mark.parametrize("seed", range(6))
def test_a_dry_run_equals_the_next_sync(sync, client, proxy, kubectl, namespace, seed):
    kubectl("create", "namespace", namespace)
    chance = random.Random(seed)
    for _ in range(ROUNDS):
        preview = sync(random_repository(chance, namespace), mode=Mode.PREVIEW, prune_root=True)
        writes = [path for method, path in proxy.requests if method != "GET" and "reviews" not in path]
        assert all("dryRun=All" in path for path in writes)
        assert verdicts(preview) == verdicts(sync(prune_root=True))
        meddle(chance, client, namespace)
