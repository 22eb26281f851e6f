import json

import pytest

from gitops.sync.planning.ignoring import fitted


@pytest.mark.parametrize(
    ("step", "sent"),
    [("0", "live"), ("9" * 5000, "git"), ("\N{ARABIC-INDIC DIGIT ZERO}", "git")],
    ids=["index", "endless", "other script"],
)
def test_only_an_index_leads_into_a_list(step, sent):
    payload = fitted(b'{"args": ["git"]}', (f"/args/{step}",), {"metadata": {}, "args": ["live"]})
    assert json.loads(payload) == {"args": [sent]}
