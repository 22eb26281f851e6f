"""What users' clusters hold. Never edit these samples: a new format needs a new version and a migration."""

import gzip
import json

import msgspec

from gitops.manifest.objects import ObjectId
from gitops.render.units.unit import Account, UnitId
from gitops.sync.reporting.status import Status
from gitops.sync.state.control import Control
from gitops.sync.state.inventory import Address, Inventory

INVENTORY = """{
  "origin": ["https://git.example/fleet", "clusters/prod", "main"],
  "units": [[["team", "shop"], {
    "terms": {"parent": ["flux-system", "flux-system"], "whenRemoved": "wait", "timeout": 30.0},
    "access": [["team", "robot"], ["team", "edge", "value"]],
    "revision": "main@sha1:abc", "completed": true, "newcomer": false}]],
  "objects": {"": [[["apps", "Deployment", "team", "web"],
    [["team", "shop"], "apps/v1", "never", "uid-1", "c2VudA==", "c2Vlbg==", true]]]},
  "held": [[["", ["", "Namespace", "", "old"]], ["uid-2", "a Namespace", true]]],
  "foreign": [[["", ["", "Namespace", "", "old"]], ["https://git.example/old", ".", ""]]],
  "vital": [["", "Secret", "gitops-system", "git"]],
  "from_flux": {"team/shop": [["", "Service", "team", "web"]]},
  "default_account": "default"
}"""
CONTROL = """{"suspended": true, "suspendedUnits": ["team/shop"], "request": "r1",
  "confirmed": ["uid-2"], "released": ["uid-3"]}"""
STATUS = """{
  "source": "https://git.example/fleet", "path": ".", "mode": "apply", "revision": "main@sha1:abc",
  "error": "e", "settingsError": "s", "lastFetch": "2027-01-04T00:00:00Z", "request": "r1", "runs": [],
  "lastRun": {"started": "2027-01-04T00:00:00Z", "seconds": 1.5, "success": true, "revision": "r",
    "summary": "1 created"},
  "units": [{"name": "team/shop", "state": "applied", "ready": true, "taken": false, "failing": true,
    "health": "healthy", "reason": "r", "error": "e", "revision": "r", "parent": "p", "dependsOn": ["d"],
    "objects": 1, "held": {"count": 1, "lines": ["h"]}, "drift": {"count": 1, "lines": ["d"]},
    "changes": {"count": 1, "lines": ["c"]}, "changedAt": "2027-01-04T00:00:00Z"}],
  "unitsLeftOut": 2
}"""


def test_an_inventory_opens_whole_and_each_position_keeps_its_meaning():
    inventory = Inventory.unpack(gzip.compress(INVENTORY.encode()))
    assert json.loads(gzip.decompress(inventory.pack())) == json.loads(INVENTORY)

    shop = UnitId(namespace="team", name="shop")
    web = ObjectId(group="apps", kind="Deployment", namespace="team", name="web")
    assert msgspec.structs.asdict(inventory.objects[Address(cluster="", id=web)]) == {
        "unit": shop,
        "api_version": "apps/v1",
        "deletion": "never",
        "uid": "uid-1",
        "digest": b"sent",
        "fingerprint": b"seen",
        "secret": True,
    }
    [hold], access = inventory.held.values(), inventory.units[shop].access
    assert (hold.uid, hold.reason, hold.doubtful) == ("uid-2", "a Namespace", True)
    assert (inventory.origin.path, inventory.origin.branch) == ("clusters/prod", "main")
    assert access.account == Account(namespace="team", name="robot")
    assert (access.kubeconfig.name, access.kubeconfig.key) == ("edge", "value")


def test_the_controls_and_the_status_open_whole():
    for text, shape in ((CONTROL, Control), (STATUS, Status)):
        reopened = json.loads(msgspec.json.encode(msgspec.json.decode(text, type=shape)))
        assert reopened == json.loads(text)
