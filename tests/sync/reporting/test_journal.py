from datetime import UTC, datetime

import pytest

from gitops.config.settings import Cleanup, Sync
from gitops.manifest.errors import GitopsError
from gitops.sync.instance import Instance
from gitops.sync.reporting.journal import Journal
from gitops.sync.reporting.status import StatusStore
from gitops.sync.rules import Mode
from tests.support.flux import config_map, unit


@pytest.fixture
def record(client, namespace):
    """Each time by a new journal, as after a restart. Gives the stored status and the news' reasons."""
    instance = Instance(namespace, "test")

    def run(result, **settings):
        journal = Journal(client, instance)
        journal.load()
        started = datetime.now(UTC)
        news = journal.record(
            result, started=started, source="repository", path="root", settings=Sync(**settings)
        )
        return StatusStore(client, instance).read(), [one.reason for one in news]

    return run


def two_units(namespace, second):
    return {
        "root/all.yaml": unit("a") + unit("b"),
        "a/map.yaml": config_map("a", namespace, k="1"),
        "b/map.yaml": second,
    }


def test_a_failure_and_its_recovery_are_each_news_once(sync, record, namespace, kubectl):
    status, news = record(sync(two_units(namespace, "a: [")))
    assert news == ["UnitFailed", "Synced"]
    assert [(one.name, one.ready) for one in status.units][1:] == [
        ("flux-system/a", True),
        ("flux-system/b", False),
    ]
    assert "b/map.yaml:" in status.units[2].error
    assert record(sync())[1] == []
    assert record(sync(two_units(namespace, config_map("b", namespace))))[1] == ["UnitRecovered", "Synced"]
    assert [record(GitopsError("no fetch"))[1] for _ in range(2)] == [["SyncFailed"], []]
    assert record(sync())[1] == ["SyncRecovered"]
    warnings = kubectl("get", "events", "-n", namespace, "--field-selector=type=Warning", "-o", "name").stdout
    assert len(warnings.split()) == 2


def test_drift_is_shown_when_found_and_after_it_is_corrected(sync, record, namespace, kubectl):
    record(sync(two_units(namespace, config_map("b", namespace))))
    kubectl("patch", "configmap", "a", "-n", namespace, "-p", '{"data": {"k": "2"}}')
    assert [record(sync(mode=Mode.OBSERVE), mode="observe")[1] for _ in range(2)] == [["DriftFound"], []]
    observed = record(sync(mode=Mode.OBSERVE), mode="observe")[0]
    assert observed.units[1].drift.lines == (f"ConfigMap/{namespace}/a would be configured: drift: data.k",)
    assert record(sync())[1] == ["DriftCorrected", "Synced"]
    status, news = record(sync())
    assert news == []
    assert status.units[1].drift.lines == (f"ConfigMap/{namespace}/a configured: drift: data.k",)


@pytest.mark.parametrize(("ratio", "success"), [(1.0, False), (0.6, True)])
def test_the_success_ratio_decides(sync, record, namespace, ratio, success):
    assert record(sync(two_units(namespace, "a: [")), success_ratio=ratio)[0].last_run.success is success


def test_good_and_failed_runs_are_kept_for_their_own_time(sync, record, namespace):
    good = sync({"root/map.yaml": config_map("a", namespace)})
    record(good)
    assert [run.success for run in record(GitopsError("down"))[0].runs] == [True, False]
    status, _ = record(good, cleanup=Cleanup(delay_on_success="0s"))
    assert [run.success for run in status.runs] == [False]
    assert status.last_run.success
    assert record(good, cleanup=Cleanup(delay_on_failure="0s"))[0].runs[0].success


def test_a_file_name_that_is_not_utf8_can_be_stored(sync, record, namespace):
    record(sync(two_units(namespace, config_map("b", namespace))))
    assert record(GitopsError("cannot read caf\udce9.yaml"))[0].error == "cannot read caf?.yaml"


def test_a_failure_that_differs_only_in_its_timing_is_no_news(record, kubectl, namespace):
    kubectl("create", "namespace", namespace)
    failures = [GitopsError(f"Failed to connect to git port 443 after {taken} ms") for taken in (3, 12)]
    assert [record(failure)[1] for failure in failures] == [["SyncFailed"], []]


def test_a_sync_is_recorded_in_the_mode_that_it_ran_in(sync, record, namespace):
    status, news = record(sync(two_units(namespace, config_map("b", namespace))), mode="observe")
    assert (status.mode, news) == ("apply", ["Synced"])


def test_what_the_cluster_did_not_take_is_stored_later(sync, client, proxy, namespace, kubectl):
    instance = Instance(namespace, "test")
    journal = Journal(client, instance)
    facts = {"source": "repository", "path": "root", "settings": Sync()}
    journal.record(sync(two_units(namespace, config_map("b", namespace))), started=datetime.now(UTC), **facts)
    proxy.fault = lambda *_: (403, {}, b"{}")
    journal.record(GitopsError("no fetch"), started=datetime.now(UTC), **facts)
    proxy.fault = lambda *_: None
    journal.load()
    journal.record_settings(None)
    assert StatusStore(client, instance).read().error == "no fetch"
    assert "SyncFailed" in kubectl("get", "events", "-n", namespace).stdout
