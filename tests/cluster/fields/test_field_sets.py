from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.cluster.fields.sets import remove, split, union
from gitops.manifest.objects import clone

NAMES = st.sampled_from("abc")
MAPPINGS = st.dictionaries(
    NAMES, st.recursive(st.just(1), lambda inner: st.dictionaries(NAMES, inner, min_size=1), max_leaves=8)
)


def fields_of(value):
    if value == 1:
        return {}
    return {".": {}, **{f"f:{key}": fields_of(item) for key, item in value.items()}}


def at(value, pointer):
    for step in pointer:
        value = value.get(step) if isinstance(value, dict) else None
    return value


@settings(derandomize=True, max_examples=150, deadline=None)
@given(MAPPINGS, st.lists(st.lists(NAMES, min_size=1, max_size=3), max_size=3))
def test_a_split_loses_no_field_and_what_is_kept_survives(value, keep):
    taken, rest = split(fields_of(value), value, keep, present_only=False)
    assert union([taken, rest]) == fields_of(value)
    left = clone(value)
    remove(left, taken, rest)
    assert [at(left, pointer) for pointer in keep] == [at(value, pointer) for pointer in keep]
