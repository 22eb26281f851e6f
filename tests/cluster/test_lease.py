import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitops.cluster.client import connect
from gitops.cluster.errors import ApiError
from gitops.cluster.lease import LEASES, Lease, LeaseLostError
from gitops.cluster.process_identity import has_died, new_identity
from gitops.cluster.resources import CONFIG_MAPS
from tests.support.api_proxy import DROP_ANSWER
from tests.support.bodies import config_map, resource
from tests.support.waiting import eventually

HOLDER = """import sys
from gitops.cluster.client import connect
from gitops.cluster.lease import Lease
print(Lease(connect(kubeconfig=sys.argv[1]), sys.argv[2], "lock", seconds=3600).try_acquire(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def direct(kubeconfig):
    with connect(kubeconfig=str(kubeconfig)) as connected:
        yield connected


@pytest.fixture
def lease(client, direct, space, monkeypatch):
    """Leases that renew often, yet outlast any stall of the machine."""
    monkeypatch.setattr("gitops.cluster.lease.RENEW_EVERY", 0.0005)
    made = []

    def make(via=client, seconds=200):
        made.append(Lease(via, space, "lock", seconds=seconds))
        return made[-1]

    yield make
    for each in made:
        each.release()


@pytest.fixture
def stored(direct, space):
    return lambda: direct.get(LEASES, space, "lock")


def foreign(space, seconds):
    spec = {
        "holderIdentity": "elsewhere",
        "leaseDurationSeconds": seconds,
        "renewTime": "2001-01-01T00:00:00.000000Z",
    }
    return resource(LEASES.api_version, "Lease", "lock", space, spec=spec)


def test_one_of_many_wins(lease):
    rivals = [lease() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(Lease.try_acquire, rivals)) == 1
    assert len({each.holder for each in rivals}) == 1


def test_notes_pass_to_the_next_holder(lease, stored, direct, space):
    first, second = lease(), lease()
    assert first.try_acquire()
    first.notes |= {"a": "1", "b": "2"}
    eventually(lambda: stored()["metadata"].get("annotations") == {"a": "1", "b": "2"})
    direct.merge(LEASES, {"metadata": {"namespace": space, "name": "lock", "annotations": {"theirs": "1"}}})
    first.notes = {"a": "3"}
    first.release()
    assert not first.held
    assert second.try_acquire()
    assert second.notes == {"a": "3", "theirs": "1"}


def test_a_missing_namespace_is_told(client, namespace):
    with pytest.raises(ApiError) as raised:
        Lease(client, namespace, "lock").try_acquire()
    assert raised.value.missing_namespace == namespace


def test_a_lost_answer_is_no_rival(lease, proxy, stored):
    faults = {"POST": [DROP_ANSWER], "PUT": [None, DROP_ANSWER, None, None, DROP_ANSWER]}
    proxy.fault = lambda method, path: faults[method].pop(0) if faults.get(method) else None
    ours = lease()
    assert ours.try_acquire()
    eventually(lambda: len(proxy.paths("PUT")) > 8)
    ours.check()
    assert stored()["spec"]["holderIdentity"] == ours.identity


def test_a_holder_that_is_displaced_stops_writing(lease, client, direct, space, stored):
    ours = lease()
    client.guard = ours.check
    assert ours.try_acquire()
    direct.merge(LEASES, foreign(space, 3600))
    eventually(lambda: not ours.held)
    with pytest.raises(LeaseLostError, match="elsewhere holds it"):
        client.create(CONFIG_MAPS, config_map("a", space))
    ours.release()
    assert stored()["spec"]["holderIdentity"] == "elsewhere"


def test_a_holder_that_is_cut_off_stops_before_the_next_starts(lease, proxy, direct):
    ours, rival = lease(seconds=2), lease(direct)
    eventually(ours.try_acquire)
    proxy.fault = lambda method, path: (503, {}, b"")
    eventually(rival.try_acquire)
    with pytest.raises(LeaseLostError, match="not renewed"):
        ours.check()
    proxy.fault = lambda method, path: None
    assert not ours.try_acquire()


def test_the_holders_clock_counts_for_nothing_and_the_servers_does(lease, direct, space, monkeypatch):
    direct.create(LEASES, foreign(space, 600))
    assert not lease().try_acquire()
    monkeypatch.setattr("gitops.cluster.lease.SERVER_SKEW_SECONDS", 0)
    assert not lease().try_acquire()
    direct.merge(LEASES, foreign(space, 1))
    eventually(lambda: lease().try_acquire())  # Each looks only once.


def test_a_deleted_lease_is_lost_and_can_be_had_again(lease, kubectl, space):
    ours = lease()
    assert ours.try_acquire()
    kubectl("-n", space, "delete", "lease/lock", "--wait=false")
    eventually(lambda: not ours.held)
    assert ours.try_acquire()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP])
def test_only_a_dead_process_is_replaced_at_once(lease, kubeconfig, space, ending):
    command = [sys.executable, "-c", HOLDER, kubeconfig, space]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            assert holder.stdout.readline() == b"True\n"
            assert not lease().try_acquire()
            holder.send_signal(ending)
            if ending == signal.SIGKILL:
                eventually(lease().try_acquire)
            else:
                assert not lease().try_acquire()
        finally:
            holder.kill()


def test_death_needs_proof():
    host, boot, pids, pid, started, nonce = new_identity().rsplit("_", 5)
    assert not has_died("_".join([host, boot, pids, pid, started, nonce]))
    assert has_died("_".join([host, boot, pids, pid, "1" + started, nonce]))
    for place in (["other", boot, pids], [host, "other", pids], [host, boot, "1"]):
        assert not has_died("_".join([*place, pid, "1" + started, nonce]))
    assert not has_died("_".join([host, boot, pids, "9" * 30, started, nonce]))
