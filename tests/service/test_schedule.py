import threading

from gitops.config.settings import Scheduling
from gitops.service.schedule import Schedule
from tests.support.waiting import eventually


def test_a_long_turn_is_never_overlapped_and_the_schedule_goes_on():
    turns = []
    may_finish = threading.Event()

    def tick(fetch):
        turns.append(may_finish.is_set())
        may_finish.wait()

    schedule = Schedule(Scheduling(repeat_interval="10ms"))
    schedule.start(tick)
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
    schedule = Schedule(Scheduling(repeat_interval="1h"))
    schedule.start(lambda fetch: turns.append(fetch) or 0.01)
    try:
        eventually(lambda: len(turns) > 1)
    finally:
        schedule.stop()
    assert turns[:2] == [True, False]
