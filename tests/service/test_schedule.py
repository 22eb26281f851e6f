import threading

from gitops.config.settings import Scheduling
from gitops.service.schedule import Schedule
from tests.support.waiting import eventually


def test_a_long_turn_is_never_overlapped_and_the_schedule_goes_on():
    turns = []
    may_finish = threading.Event()

    def tick():
        turns.append(may_finish.is_set())
        may_finish.wait()

    schedule = Schedule(tick, Scheduling(repeat_interval="10ms"))
    schedule.start()
    try:
        eventually(lambda: turns)
        assert not schedule.wait_until_idle(0.1)
        assert turns == [False]
    finally:
        may_finish.set()
        eventually(lambda: len(turns) > 2)
        schedule.stop()
    assert schedule.wait_until_idle(60)
