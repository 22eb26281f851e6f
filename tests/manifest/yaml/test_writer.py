"""What the comparison with kustomize does not reach."""

from itertools import permutations

import pytest

from gitops.manifest.yaml import Spelt, is_written_plain, write_documents


def test_documents_are_joined_by_separators():
    assert write_documents([]) == ""
    assert write_documents([{"b": 1, "a": [{}]}, ["x"], {}]) == "a:\n- {}\nb: 1\n---\n- x\n---\n{}\n"


def test_values_that_did_not_come_from_the_reader():
    assert write_documents([[Spelt(8, "010"), 2.0, 1e21]]) == "- 8\n- 2\n- 1e+21\n"
    with pytest.raises(TypeError):
        write_documents([{"a": (1,)}])


def test_one_string_folds_by_where_it_stands():
    text = "a b"
    assert (
        write_documents([{"a": text, "k" * 80: text, "z": text}]) == f"a: a b\n{'k' * 80}: a\n  b\nz: a b\n"
    )


def test_keys_with_no_natural_order_still_print_one_way():
    assert len({write_documents([dict.fromkeys(keys)]) for keys in permutations(["a2", "a10", "a1b"])}) == 1


def test_is_written_plain():
    assert all(map(is_written_plain, ["500m", "${A}", "a b"]))
    assert not any(map(is_written_plain, ["", "1", "yes", "a: b", "a\nb"]))
