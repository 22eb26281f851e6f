"""A secret reaches the objects that it was written into, and nothing else."""

import base64
import gzip
import hashlib
import json
import os
import zlib
from contextlib import suppress
from itertools import filterfalse

import pytest

from tests.sops.fleet import sealed
from tests.support.flux import config_map, resource
from tests.support.git_servers import git_client_folders, git_clients, ssh_git, sshd  # noqa: F401
from tests.support.running import settings
from tests.support.sops import SECRET_FIELDS

# Capitals and an underscore make the server refuse them as names.
WHOLE, ROTATED, IN_ENV, IN_PATCH = CANARIES = [f"Canary_{word}_5e1f09c7" for word in "wxyz"]
HASHES = ("md5", "sha1", "sha256", "sha512", "blake2b")
VARIABLES = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}


def forms_of(text):
    """As it is, in base64 at any offset, and under the usual hashes, whole or cut short."""
    plain = text.encode()
    hashed = (plain, plain + b"\n", base64.b64encode(plain))
    digests = [hashlib.new(name, one).digest() for name in HASHES for one in hashed]
    shifted = [base64.b64encode(plain[offset:])[:-4] for offset in range(3)]
    spelt = [
        form for one in digests for form in (one[:8], one.hex()[:12].encode(), base64.b64encode(one)[:12])
    ]
    return [plain, plain.lower(), *shifted, *spelt]


def unpacked(content):
    for unpack in (gzip.decompress, zlib.decompress):
        with suppress(OSError, EOFError, zlib.error):
            return unpack(content)
    return content


class Haystack:
    """Everything that must not hold a secret, by where it came from."""

    def __init__(self):
        self.places = {}

    def add(self, place, content):
        self.places[f"{len(self.places)}: {place}"] = (
            content.encode() if isinstance(content, str) else content
        )

    def add_files(self, folder):
        for parent, _, names in os.walk(folder):
            for path in filterfalse(os.path.islink, (os.path.join(parent, name) for name in names)):
                with suppress(OSError), open(path, "rb") as file:  # A running process may remove it.
                    self.add(path, path.encode() + unpacked(file.read()))

    def add_cluster(self, fleet, *, but):
        kinds = "configmaps,secrets,events,leases"
        for body in json.loads(fleet.kubectl("get", kinds, "-n", fleet.namespace, "-o", "json").stdout)[
            "items"
        ]:
            name = f"{body['kind']}/{body['metadata']['name']}"
            if body["metadata"]["name"] in but:
                self.add(f"the metadata of {name}", json.dumps(body["metadata"]))
                continue
            self.add(name, json.dumps(body))
            for value in body.get("data" if body["kind"] == "Secret" else "binaryData", {}).values():
                self.add(f"the content of {name}", unpacked(base64.b64decode(value)))

    def holding(self, *texts):
        forms = [form for text in texts for form in forms_of(text)]
        return [place for place, content in self.places.items() if any(form in content for form in forms)]


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    """Where every command keeps its cache, its temporary files and its home."""
    folder = tmp_path_factory.mktemp("scratch")
    for name in ("GITOPS_CACHE_DIR", "TMPDIR", "HOME"):
        (folder / name).mkdir()
        monkeypatch.setenv(name, str(folder / name))
    return folder


def repository(fleet, age, pgp):
    generator = "secretGenerator: [{name: env, envs: [a.env], options: {disableNameSuffixHash: true}}]"
    patches = "patches: [{path: p.yaml}]"
    return {
        **fleet.unit("secrets", "keys"),
        **fleet.unit("app", postBuild=VARIABLES, needs=["secrets"]),
        "secrets/kustomization.yaml": f"resources: [vars.yaml, map.yaml]\n{generator}\n{patches}",
        "secrets/vars.yaml": sealed(age, "vars", WORD=WHOLE),
        "secrets/a.env": pgp.encrypt(f"WORD={IN_ENV}\n", "dotenv"),
        "secrets/map.yaml": config_map("patched", a="b"),
        "secrets/p.yaml": pgp.encrypt(config_map("patched", word=IN_PATCH), fields=SECRET_FIELDS),
        "app/app.yaml": config_map("app", url="db://${WORD}@host"),
    }


def rejected(fleet, age):
    service = {"type": "${WORD}", "ports": [{"port": 80}]}
    files = {
        "secrets/vars.yaml": sealed(age, "vars", WORD=ROTATED),
        "in-value/a.yaml": resource("v1", "Service", "a", spec=service),
        "in-number/a.yaml": resource("v1", "Service", "b", spec={"ports": [{"port": "${WORD}"}]}),
        "in-key/a.yaml": config_map("c", **{"a/${WORD}": "b"}),
        "in-name/a.yaml": config_map("for-${WORD}", a="b"),
    }
    for name in ("in-value", "in-number", "in-key", "in-name"):
        files |= fleet.unit(name, postBuild=VARIABLES, needs=["secrets"])
    return files


def test_the_canary(fleet, age, pgp, gitops, ssh_git, from_file, scratch):  # noqa: F811
    haystack, url = Haystack(), ssh_git.url_of(fleet.repo)
    fleet.give("keys", {"a.agekey": age.private, "b.asc": pgp.private})
    fleet.give("login", {name: value.decode() for name, value in ssh_git.secret().items()})
    config = ssh_git.folder / "config.yaml"
    config.write_text(settings(url, level="debug").replace("source:", "source:\n  secretRef: {name: login}"))
    own_keys = {"SOPS_AGE_KEY": age.private, "GNUPGHOME": pgp.home}

    def say(*arguments, status, env=None):
        result = gitops(*arguments, *fleet.server, env=env)
        haystack.add(" ".join(map(str, arguments)), result.stdout + result.stderr)
        assert result.returncode in status, result.stderr
        return result

    def look_around():
        haystack.add_files(scratch)
        haystack.add_cluster(fleet, but=("keys", "vars", "env", "patched", "app"))

    sync = ("sync", "--config", config)
    diff = ("diff", "all", fleet.repo.path / "clusters/prod")
    fleet.repo.commit(repository(fleet, age, pgp))
    say(*sync, "--dry-run", status=[0])
    say(*sync, status=[0])
    assert fleet.data("secret", "env") == {"WORD": IN_ENV}
    assert fleet.data("configmap", "patched") == {"a": "b", "word": IN_PATCH}
    assert fleet.data("configmap", "app") == {"url": f"db://{WHOLE}@host"}
    look_around()

    fleet.repo.commit(rejected(fleet, age))
    for output in ("text", "json"):
        say(*diff, "-o", output, status=[0, 1, 2])
        say(*diff, "-o", output, "--decrypt", status=[2], env=own_keys)
        say(*sync, "-o", output, "--dry-run", status=[2])
    errors = say(*sync, status=[2]).stderr
    assert all(f"in-{place}/a.yaml" in errors for place in ("value", "number", "key", "name")), errors
    assert fleet.data("configmap", "app") == {"url": f"db://{ROTATED}@host"}
    say(*sync, "-o", "json", status=[2])
    look_around()

    running = from_file(config.read_text())
    running.logs("unit failed", "in-name")
    running.logs("sync failed")
    look_around()
    for output in ("text", "json"):
        assert "in-name" in say("status", "-o", output, status=[0]).stdout
        say("prune", "-o", output, status=[0])
    running.process.kill()
    running.process.wait()
    haystack.add("the log", running.log_file.read_bytes())
    look_around()

    assert haystack.holding(*CANARIES, age.private, pgp.private.splitlines()[3]) == []
    # The search does see into each kind of place.
    seen = " ".join(haystack.holding("in-name", "prod"))
    assert all(place in seen for place in ("the log", "status", "Event/", "the content of", str(scratch)))
