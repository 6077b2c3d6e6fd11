"""Reviewers' marks on cells, and which of them hold.

Marks are only ever added, and each names those that it replaces. So two stores that have the same
marks agree on every cell, in whatever order the marks reached them.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from edge.rules.bethesda import Result
from edge.rules.entries import check_uid

# What a reviewer may call a cell besides the bundle's classes.
OTHER_ABNORMAL = "other-abnormal"
NOT_A_CELL = "not-a-cell"
_GRADES = {result.value: result.grade for result in Result}


@dataclass(frozen=True, order=True)
class Spot:
    """A cell that the finder missed, at `x`, `y` in the pixels of a frame's source image."""

    frame: int
    x: int
    y: int


CellKey = int | Spot
"""A cell that was found, or one that was not.

Within a store, cells and frames go by that store's numbers. In marks and signatures they are
counted from 0 in the order in which the slide got them, which is the same in every store.
"""


@dataclass(frozen=True)
class Mark:
    """A `label` of None takes a mark back. `signatures` are those that stood when it was made."""

    uid: str
    cell: CellKey
    label: str | None
    by: str | None
    at: str
    replaces: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_uid(self.uid, "a mark")


def grade_of(label: str | None, abnormal: Collection[str]) -> int:
    """0 for a label that is not abnormal, and the least grade for one that Bethesda lacks."""
    if label is None or not (label in abnormal or label == OTHER_ABNORMAL):
        return 0
    return max(1, _GRADES.get(label, 0))


def in_order(cell: CellKey) -> tuple[bool, CellKey]:
    """A key to sort by: the cells that were found come first."""
    return isinstance(cell, Spot), cell


def unreplaced(marks: Collection[Mark]) -> list[Mark]:
    """A cell has several if it was marked in two stores, neither knowing of the other."""
    replaced = {uid for mark in marks for uid in mark.replaces}
    return [mark for mark in marks if mark.uid not in replaced]


def gravest(
    labels: Iterable[tuple[CellKey, str | None]], abnormal: Collection[str]
) -> dict[CellKey, str]:
    """One label for each cell. Where people differ, the graver prevails."""
    given = [(cell, label) for cell, label in labels if label is not None]
    given.sort(key=lambda each: (in_order(each[0]), grade_of(each[1], abnormal), each[1]))
    return dict(given)
