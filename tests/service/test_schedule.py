import threading

import pytest

from gitops.service.schedule import Schedule, pause_before
from tests.support.waiting import eventually


def test_a_long_turn_is_never_overlapped_and_the_schedule_goes_on():
    turns = []
    may_finish = threading.Event()

    def tick(fetch):
        turns.append(may_finish.is_set())
        may_finish.wait()

    schedule = Schedule()
    schedule.start(tick)
    schedule.plan(0.01, after=None)
    try:
        eventually(lambda: turns and schedule.due.is_set())
        assert turns == [False]
    finally:
        may_finish.set()
        eventually(lambda: len(turns) > 2)
        schedule.stop()
    assert schedule.wait_until_idle(60)


def test_a_unit_with_a_shorter_interval_gets_a_turn_that_does_not_fetch():
    turns = []
    schedule = Schedule()
    schedule.start(lambda fetch: turns.append(fetch) or 0.01)
    schedule.plan(3600, after=None)
    try:
        eventually(lambda: len(turns) > 1)
    finally:
        schedule.stop()
    assert turns[:2] == [True, False]


def test_many_triggers_during_a_turn_cause_one_more():
    turns, may_finish = [], threading.Event()
    schedule = Schedule()
    schedule.start(lambda fetch: turns.append(fetch) or (may_finish.wait() and None))
    try:
        schedule.trigger()
        eventually(lambda: turns)
        for _ in range(5):
            schedule.trigger()
        eventually(lambda: schedule.stalled_for() > 0.05)
        may_finish.set()
        eventually(lambda: len(turns) == 2)
        assert not schedule.due.wait(0.2)
    finally:
        may_finish.set()
        schedule.stop()
    assert turns == [True, True]


@pytest.mark.parametrize(
    ("again_in", "worked", "pause"), [(None, 2, None), (0.001, 0, 1), (1, 2, 18), (60, 2, 60), (0, 2, 1)]
)
def test_a_short_interval_cannot_keep_the_instance_busy(again_in, worked, pause):
    assert pause_before(again_in, worked=worked) == pause
