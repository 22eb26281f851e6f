import json

import pytest

from gitops.manifest.errors import GitopsError
from gitops.manifest.selectors import parse_selector

LABELS = {
    "bare": {},
    "web": {"app": "web", "size": "3", "in": "in"},
    "db": {"app": "db", "size": "large", "a.b/c": ""},
}
VALID = [
    *["", " ", "app", "!app", "! app , !size", "app=web", "app == web", "app!=web", "a.b/c=", "a.b/c=,app"],
    *["app in (web, db)", "app in(web)", "app notin (web),size", "a.b/c in ()", "a.b/c in (x,)"],
    *["size>2", "size<3", "in in (in)"],
]
INVALID = [
    *["app,", ",app", "app web", "app=a=b", "app=a b", "app in web", "app in (a b)", "app in (a", "!app=web"],
    *["size>big", "size>", "-app", "A.b/c", "a/b/c", "app=a/b", "app=" + "x" * 64, "appin (web)", "é"],
]


def test_selectors_choose_what_the_api_server_chooses(kubectl, namespace):
    kubectl("create", "namespace", namespace)
    items = [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "labels": labels}}
        for name, labels in LABELS.items()
    ]
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    kubectl("create", "-n", namespace, "-f", "-", input=listed)

    for text in VALID:
        chosen = kubectl("get", "secrets", "-n", namespace, "-o", "name", "-l", text).stdout.split()
        selector = parse_selector(text)
        assert {f"secret/{name}" for name in LABELS if selector.matches(LABELS[name])} == set(chosen), text
    for text in INVALID:
        assert kubectl("get", "secrets", "-n", namespace, f"--selector={text}", check=False).returncode, text


@pytest.mark.parametrize("text", INVALID)
def test_invalid_selectors_are_refused(text):
    with pytest.raises(GitopsError, match="selector"):
        parse_selector(text)
