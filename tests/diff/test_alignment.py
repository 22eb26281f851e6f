import random

import pytest

from gitops.diff.alignment import Alignment


class Counted(str):
    lookups = 0

    def __hash__(self):
        Counted.lookups += 1
        return super().__hash__()


@pytest.mark.parametrize("seed", range(30))
def test_the_steps_lead_from_one_side_to_the_other(seed):
    chance = random.Random(seed)
    before = [chance.randrange(chance.choice([3, 2000])) for _ in range(chance.randrange(150, 600))]
    after = list(before)
    for _ in range(chance.randrange(40)):
        cut, paste = chance.randrange(len(after)), chance.randrange(len(after))
        after[paste : paste + chance.randrange(3)] = after[cut : cut + chance.randrange(4)]
    old = new = 0
    for tag, old_start, old_end, new_start, new_end in Alignment(before, after).get_opcodes():
        assert (old_start, new_start) == (old, new)
        assert tag != "equal" or before[old_start:old_end] == after[new_start:new_end]
        old, new = old_end, new_end
    assert (old, new) == (len(before), len(after))


def test_one_change_in_a_long_text_is_one_hunk():
    before = [line for number in range(500) for line in (f"a{number}", "end")]
    after = [*before[:400], "new", *before[400:]]
    assert list(Alignment(before, after).get_grouped_opcodes(2)) == [
        [("equal", 398, 400, 398, 400), ("insert", 400, 400, 400, 401), ("equal", 400, 402, 401, 403)]
    ]


def test_scattered_changes_take_linear_work():
    before = [Counted(number) for number in range(2000)]
    after = [Counted(f"{item}!") if number % 2 else item for number, item in enumerate(before)]
    Counted.lookups = 0
    tags = [step[0] for step in Alignment(before, after).get_opcodes()]
    assert tags == ["equal", "replace"] * 1000
    assert Counted.lookups < 50 * len(before)


def test_changes_among_items_that_all_repeat_take_linear_work():
    before = [Counted(number // 2) for number in range(4000)]
    after = [Counted("new") if number % 10 == 9 else item for number, item in enumerate(before)]
    Counted.lookups = 0
    tags = [step[0] for step in Alignment(before, after).get_opcodes()]
    assert tags == ["equal", "replace"] * 400
    assert Counted.lookups < 100 * len(before)
