"""Random commits, with and without faults: nothing wanted loses its UID, and nothing is left untracked.

GITOPS_TEST_ROUNDS sets the number of commits, for a longer run.
"""

import os
import random
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count

import pytest

from gitops.manifest.errors import GitopsError
from gitops.sync.instance import Instance
from tests.support.api_proxy import DROP_ANSWER, DROP_REQUEST
from tests.support.flux import config_map, unit
from tests.support.pruning import BROKEN, tracked

ROUNDS = int(os.environ.get("GITOPS_TEST_ROUNDS", "0"))


class History:
    """A repository that changes at random. No name is used twice, so an object is wanted only once."""

    def __init__(self, seed, maps, stalls):
        self.ways_to_stall = stalls
        self.rng, self.maps, self.names = random.Random(seed), maps, (f"n{n}" for n in count())
        self.parents, self.owners, self.stalls = {}, {}, {}
        for _ in range(3):
            self.add_unit()

    def add_unit(self):
        name = next(self.names)
        self.parents[name] = self.rng.choice(["root", *self.parents])
        self.owners |= {next(self.names): name for _ in range(3)}

    def below(self, top):
        return [
            top,
            *(one for child, above in self.parents.items() if above == top for one in self.below(child)),
        ]

    def change(self):
        rng = self.rng
        if not self.parents or not self.owners:
            return self.add_unit()
        some, thing = rng.choice(list(self.parents)), rng.choice(list(self.owners))
        match rng.choice(
            ["unit", "add", "drop", "move", "move", "rename", "adopt", "remove", "stall", "mend"]
        ):
            case "unit":
                self.add_unit()
            case "add":
                self.owners[next(self.names)] = some
            case "drop":
                del self.owners[thing]
            case "move":
                self.owners[thing] = some
            case "rename":
                new = {some: next(self.names)}
                self.parents = {
                    new.get(one, one): new.get(above, above) for one, above in self.parents.items()
                }
                self.owners = {one: new.get(owner, owner) for one, owner in self.owners.items()}
            case "adopt":
                self.parents[some] = rng.choice(
                    [one for one in self.below("root") if one not in self.below(some)]
                )
            case "remove":
                gone = self.below(some)
                self.parents = {one: above for one, above in self.parents.items() if one not in gone}
                self.owners = {one: owner for one, owner in self.owners.items() if owner not in gone}
            case "stall":
                self.stalls[some] = rng.choice(self.ways_to_stall)
            case "mend":
                self.stalls.clear()
        return None

    def files(self):
        extras = {"broken": "---\n" + BROKEN, "refused": config_map("nowhere")}
        files = dict.fromkeys(self.below("root"), "") | {"root": self.maps("root")}
        for name, owner in self.owners.items():
            files[owner] += self.maps(name)
        for name, parent in self.parents.items():
            files[parent] += unit(name, suspend=self.stalls.get(name) == "suspended")
        return {
            f"{name}/all.yaml": text + extras.get(self.stalls.get(name), "") for name, text in files.items()
        }

    def advance(self):
        for _ in range(3):
            self.change()
        return self.files()


@pytest.fixture
def play(maps, uids, client, namespace, sync, prune, proxy):
    """Runs `step(files)` for each commit, and checks the cluster after each and once all is mended."""

    def run(seed, rounds, step, stalls=("broken", "refused")):
        history, known, released = History(seed, maps, stalls), {}, set()
        for _ in range(rounds):
            files = history.advance()
            # A unit that is removed while suspended orphans what it and those below it have.
            suspended = [name for name, stall in history.stalls.items() if stall == "suspended"]
            step(files)
            proxy.fault = lambda method, path: None
            now = uids()
            released |= now.keys() if suspended else set()
            assert all(now.get(name) == uid for name, uid in known.items() if name in history.owners)
            assert (
                now.keys() - tracked(client, Instance(namespace, "test")) <= released - history.owners.keys()
            )
            known = now
        history.stalls.clear()
        assert sync(history.files(), prune_root=True).ok
        prune("--confirm")
        assert tracked(client, Instance(namespace, "test")) == history.owners.keys()
        now = uids()
        assert history.owners.keys() <= now.keys() <= history.owners.keys() | released
        assert all(now[name] == uid for name, uid in known.items() if name in history.owners)

    return run


@pytest.mark.parametrize("seed", range(4))
def test_commits(play, sync, seed):
    play(
        seed,
        ROUNDS or 15,
        lambda files: sync(files, prune_root=True),
        ["broken", "refused", *["suspended"] * (seed % 2)],
    )


def test_commits_through_a_faulty_proxy(play, sync, proxy):
    rng = random.Random(1)
    faults = [(429, {"Retry-After": 0}, b""), (500, {}, b""), DROP_ANSWER, DROP_REQUEST]

    def step(files):
        proxy.fault = lambda method, path: rng.choice(faults) if rng.random() < 0.2 else None
        with suppress(GitopsError):
            sync(files, prune_root=True)

    play(5, ROUNDS or 8, step)


def test_commits_whose_syncs_are_killed(play, proxy, namespace, write_files):
    rng, killed = random.Random(2), []
    options = ["--prune", "--kubeconfig", proxy.kubeconfig, "-n", namespace, "--instance", "test"]

    def step(files):
        root, writes, fatal = write_files(files), count(), rng.randrange(1, 6)
        command = [sys.executable, "-m", "gitops", "sync", root / "root", "--root", root, *options]
        started = threading.Event()

        def kill_at_a_write(method, path):
            if method != "GET" and next(writes) == fatal and started.wait():
                process.kill()
                return rng.choice([DROP_ANSWER, DROP_REQUEST])
            return None

        proxy.fault = kill_at_a_write
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        started.set()
        killed.append(process.wait() < 0)

    play(6, ROUNDS or 5, step)
    assert any(killed)
    print(f"{sum(killed)} of {len(killed)} syncs were killed")
