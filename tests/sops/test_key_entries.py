"""Rewriting a document's metadata either works or says that it cannot, whatever the damage."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.manifest.errors import GitopsError
from gitops.sops.access import Access
from gitops.sops.key_entries import restrict

AGE_ONLY = Access(kinds=frozenset({"age"}), environment={}, files={}, pgp_keys=b"")
FLAT = ["age__list_0__map_enc=a", "kms__list_0__map_arn=foreign", "mac=b"]
DOCUMENTS = {
    "json": '{"a": 1, "sops": {"age": [{"enc": "a"}], "kms": [{"arn": "foreign"}], "mac": "b"}}',
    "yaml": "a: 1\nsops:\n  age:\n  - enc: a\n  kms:\n  - arn: foreign\n  mac: b\n",
    "dotenv": "a=1\n" + "".join(f"sops_{line}\n" for line in FLAT),
    "ini": "[main]\na=1\n[sops]\n" + "\n".join(FLAT),
}
PIECES = st.sampled_from([*"\n \"'[]{}:=,-#0\0é", "", "sops", "__list_", "__map_", "key_groups", "---\n"])


@pytest.mark.parametrize("kind", DOCUMENTS)
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(edits=st.lists(st.tuples(st.integers(0, 90), st.integers(0, 4), PIECES), max_size=3))
def test_no_other_kind_of_key_is_left(kind, edits):
    text = DOCUMENTS[kind]
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    try:
        once = restrict(text.encode(), kind, AGE_ONLY).content
    except GitopsError:
        assert edits
        return
    assert "foreign" not in restrict(once, kind, AGE_ONLY)[1]
