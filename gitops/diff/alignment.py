"""Which items of two long sequences correspond."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from difflib import Match, SequenceMatcher

# difflib searches all that is left for each run that it matches, so scattered changes take quadratic time.
LONGEST_SEARCHED = 200
_ITEMS_AN_ANCHOR = 20  # With fewer anchors, too much is left between them.


class Alignment(SequenceMatcher[Hashable]):
    """Cuts long sequences at the items that each has once, as a patience diff does. difflib does the rest."""

    def __init__(self, before: Sequence[Hashable], after: Sequence[Hashable]) -> None:
        super().__init__(None, before, after)
        self._before, self._after = before, after

    def get_matching_blocks(self) -> list[Match]:
        before, after = self._before, self._after
        if min(len(before), len(after)) <= LONGEST_SEARCHED:
            return super().get_matching_blocks()
        blocks: list[Match] = []
        old = new = 0
        for old_end, new_end in [*_anchors(before, after), (len(before), len(after))]:
            if old < old_end and new < new_end:
                between = SequenceMatcher(None, before[old:old_end], after[new:new_end])
                for block in between.get_matching_blocks()[:-1]:
                    _extend(blocks, Match(old + block.a, new + block.b, block.size))
            if old_end < len(before):
                _extend(blocks, Match(old_end, new_end, 1))
            old, new = old_end + 1, new_end + 1
        return [*blocks, Match(len(before), len(after), 0)]


def _extend(blocks: list[Match], block: Match) -> None:
    last = blocks[-1] if blocks else None
    if last and (last.a + last.size, last.b + last.size) == (block.a, block.b):
        blocks[-1] = Match(last.a, last.b, last.size + block.size)
    else:
        blocks.append(block)


def _anchors(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Where nearly all items repeat, as the lines of a dashboard do, runs of several items still do not."""
    best = _unique_in_order(before, after)
    for width in (4, 16):
        if len(best) * _ITEMS_AN_ANCHOR < min(len(before), len(after)):
            best = max(best, _unique_in_order(_runs(before, width), _runs(after, width)), key=len)
    return best


def _runs(items: Sequence[Hashable], width: int) -> list[Hashable]:
    return list(zip(*(items[start:] for start in range(width)), strict=False))


def _unique_in_order(before: Sequence[Hashable], after: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions of the most items that occur once on each side, and in the same order."""
    old_counts, new_counts = Counter(before), Counter(after)
    places = {item: new for new, item in enumerate(after) if new_counts[item] == old_counts[item] == 1}
    # Of the rising runs of each length, the lowest position in `after` at which one ends.
    ends: list[int] = []
    previous: dict[int, tuple[int, int | None]] = {}
    for old, item in enumerate(before):
        if (new := places.get(item)) is not None:
            length = bisect_left(ends, new)
            ends[length : length + 1] = [new]
            previous[new] = (old, ends[length - 1] if length else None)
    anchors = []
    end = ends[-1] if ends else None
    while end is not None:
        old, earlier = previous[end]
        anchors.append((old, end))
        end = earlier
    return anchors[::-1]
