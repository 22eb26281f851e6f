"""Where the dependency graph's boxes and lines go: each unit to the right of all that it needs."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from gitops.sync.reporting.status import UnitStatus

WIDTH, HEIGHT = 180, 30
COLUMN_GAP, ROW_GAP = 50, 8
MAX_LABEL_LENGTH = 20
# With more units than this, a ready one is drawn only if it takes part in a dependency.
MAX_PLAIN_UNITS = 40


class Box(NamedTuple):
    unit: UnitStatus
    x: int
    y: int

    @property
    def label(self) -> str:
        name = self.unit.name.rpartition("/")[2]
        return (
            name
            if len(name) <= MAX_LABEL_LENGTH
            else f"{name[: MAX_LABEL_LENGTH - 1]}\N{HORIZONTAL ELLIPSIS}"
        )


class Line(NamedTuple):
    path: str  # as SVG draws it
    is_dependency: bool  # or else it leads from a parent


class Graph(NamedTuple):
    boxes: list[Box]
    lines: list[Line]
    width: int
    height: int


def lay_out(units: list[UnitStatus]) -> Graph:
    """`units` are in dependency order."""
    needed = {need for unit in units for need in (unit.parent, *unit.depends_on)}
    if len(units) > MAX_PLAIN_UNITS:
        units = [unit for unit in units if unit.depends_on or unit.name in needed or unit.needs_attention]
    depths: dict[str, int] = {}
    columns: dict[int, list[UnitStatus]] = defaultdict(list)
    for unit in units:
        depths[unit.name] = 1 + max(depths.get(need, -1) for need in (unit.parent, *unit.depends_on))
        columns[depths[unit.name]].append(unit)

    boxes: dict[str, Box] = {}

    def beside(unit: UnitStatus) -> float:
        return fmean([boxes[need].y for need in _drawn_needs(unit) if need in boxes] or [0])

    for depth, column in sorted(columns.items()):
        column.sort(key=lambda unit: (beside(unit), unit.name not in needed, unit.name))
        for row, unit in enumerate(column):
            boxes[unit.name] = Box(unit, depth * (WIDTH + COLUMN_GAP), row * (HEIGHT + ROW_GAP))
    lines = [
        Line(_curve(boxes[need], box), bool(box.unit.depends_on))
        for box in boxes.values()
        for need in _drawn_needs(box.unit)
        if need in boxes
    ]
    right = max((box.x for box in boxes.values()), default=0)
    bottom = max((box.y for box in boxes.values()), default=0)
    return Graph(list(boxes.values()), lines, right + WIDTH, bottom + HEIGHT)


def _drawn_needs(unit: UnitStatus) -> tuple[str, ...]:
    return unit.depends_on or (unit.parent,)


def _curve(start: Box, end: Box) -> str:
    left, right, top, bottom = start.x + WIDTH, end.x, start.y + HEIGHT // 2, end.y + HEIGHT // 2
    return (
        f"M{left},{top} C{left + COLUMN_GAP // 2},{top} {right - COLUMN_GAP // 2},{bottom} {right},{bottom}"
    )
