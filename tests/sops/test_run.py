"""Decrypting in the long-running process."""

from tests.sops.fleet import sealed
from tests.support.running import settings
from tests.support.waiting import eventually


def test_the_settings_keys_and_the_cost_of_a_tick(fleet, age, spy, from_file):
    fleet.give("keys", {"a.agekey": age.private})
    files = {f"app/{name}.yaml": sealed(age, name, word="one") for name in "abc"}
    fleet.repo.commit(files | fleet.unit("app"))
    running = from_file(settings(fleet.repo.url) + "decryption: {secretRef: {name: keys}}\n")
    running.logs("synced")
    assert fleet.data("secret", "c") == {"word": "one"}

    starts, ticks = spy.starts, running.count("up to date")
    eventually(lambda: running.count("up to date") >= ticks + 2)
    assert (spy.starts, len(spy.documents)) == (starts, 3)

    fleet.repo.commit({"app/b.yaml": sealed(age, "b", word="two")})
    eventually(lambda: fleet.data("secret", "b") == {"word": "two"})
    assert len(spy.documents) == 4
    running.stops_cleanly()
