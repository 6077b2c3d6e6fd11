"""Which cells a reviewer is shown: one tile for each cell or cluster, grouped by kind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product

from edge.base.records import Cell
from edge.rules.bethesda import SQUAMOUS, Result
from edge.rules.outcome import SlideRule

ROW_LENGTH = 6
SCREEN_LENGTH = 30
# Flagged nuclei this close are in cells that touch or overlap, and so in one cluster.
TOUCHING_UM = 30
# A nucleus this near to the pictured one shows in its picture, so a tile for it would be a repeat.
PICTURED_UM = 44
# A cluster's tile speaks for no cell farther off, lest one tile stand for a whole field.
FARTHEST_UM = 160
# Nearer to a field's edge than this, a cell has lost part of its nucleus or much of its cytoplasm.
CUT_WITHIN_UM = 16
# The finder can pick a large nucleus twice, and two fields can both show one.
ONE_NUCLEUS_UM = 8


class Suspicion(StrEnum):
    """What the models suspect of a cell, the gravest first."""

    HIGH_GRADE = "high-grade"
    LOW_GRADE = "low-grade"
    UNGRADED = "abnormal"
    """The bundle's classes are not Bethesda's, so they give no grade."""
    UNCERTAIN = "uncertain"
    """Flagged, although normal was the likeliest single class."""
    UNFLAGGED = "not-flagged"


_URGENCY = {suspicion: at for at, suspicion in enumerate(Suspicion)}


def suspicion_of(cell: Cell, abnormal: Collection[str], rule: SlideRule) -> Suspicion:
    if not cell.flagged:
        return Suspicion.UNFLAGGED
    if rule.high_grade and rule.high_grade.shown_by(cell):
        return Suspicion.HIGH_GRADE
    if cell.label not in abnormal:
        return Suspicion.UNCERTAIN
    if cell.label not in SQUAMOUS:
        return Suspicion.UNGRADED
    high = Result(cell.label).grade >= Result.ASC_H.grade
    return Suspicion.HIGH_GRADE if high else Suspicion.LOW_GRADE


@dataclass(frozen=True, slots=True)
class Candidate:
    """A cell `at` x + iy µm in one `part` of the slide's map."""

    id: int
    suspicion: Suspicion
    abnormality: float
    cut: bool
    part: int
    at: complex

    @property
    def order(self) -> tuple[int, bool, float]:
        return _URGENCY[self.suspicion], self.cut, -self.abnormality


@dataclass(frozen=True, slots=True)
class Tile:
    """The first of its `cells` is the gravest, and is pictured. `count` is of distinct nuclei."""

    cells: tuple[int, ...]
    suspicion: Suspicion
    count: int


def is_cut(cell: Cell, width: int, height: int, um_per_px: float) -> bool:
    return min(cell.x, cell.y, width - cell.x, height - cell.y) * um_per_px < CUT_WITHIN_UM


_AROUND = tuple(product((-1, 0, 1), repeat=2))


class _Unplaced:
    """The cells that are in no tile yet, by the square of the map that they lie in."""

    def __init__(self, cells: Iterable[Candidate]) -> None:
        self._squares: dict[tuple[int, int, int], dict[int, Candidate]] = defaultdict(dict)
        for cell in cells:
            self._squares[self._square(cell)][cell.id] = cell

    @staticmethod
    def _square(cell: Candidate) -> tuple[int, int, int]:
        return cell.part, int(cell.at.real // PICTURED_UM), int(cell.at.imag // PICTURED_UM)

    def take(self, cell: Candidate) -> bool:
        return self._squares[self._square(cell)].pop(cell.id, None) is not None

    def around(self, cell: Candidate, reach_um: float) -> list[Candidate]:
        part, column, row = self._square(cell)
        return [
            other
            for across, down in _AROUND
            if (square := self._squares.get((part, column + across, row + down)))
            for other in square.values()
            if abs(other.at - cell.at) <= reach_um
        ]


def _nuclei(cluster: Sequence[Candidate]) -> int:
    distinct: list[complex] = []
    for cell in cluster:
        if all(abs(cell.at - other) > ONE_NUCLEUS_UM for other in distinct):
            distinct.append(cell.at)
    return len(distinct)


def tiles_of(cells: Sequence[Candidate]) -> list[Tile]:
    """Kind by kind: whole cells before cut ones, and then the most abnormal first.

    Every flagged cell is in one tile, whose pictured cell is of its own kind or a graver one. An
    unflagged cell has a tile only if it touches no flagged one.
    """
    unplaced, tiles = _Unplaced(cells), []
    for lead in sorted(cells, key=lambda cell: cell.order):
        if not unplaced.take(lead):
            continue
        cluster, flagged = [lead], lead.suspicion is not Suspicion.UNFLAGGED
        for member in cluster if flagged else [lead]:
            for other in unplaced.around(member, PICTURED_UM if member is lead else TOUCHING_UM):
                near = abs(other.at - lead.at) <= FARTHEST_UM and unplaced.take(other)
                if near and flagged == (other.suspicion is not Suspicion.UNFLAGGED):
                    cluster.append(other)
        cluster.sort(key=lambda cell: cell.order)
        tiles.append(Tile(tuple(cell.id for cell in cluster), lead.suspicion, _nuclei(cluster)))
    return tiles


def by_kind(tiles: Iterable[Tile]) -> dict[Suspicion, list[Tile]]:
    kinds: dict[Suspicion, list[Tile]] = {}
    for tile in tiles:
        kinds.setdefault(tile.suspicion, []).append(tile)
    return kinds


def first_screen(kinds: Mapping[Suspicion, Sequence[Tile]]) -> list[Tile]:
    """The flagged kinds take a row each in turn. Unflagged cells fill what is left."""
    taken, left = dict.fromkeys(kinds, 0), SCREEN_LENGTH
    flagged = [kind for kind in kinds if kind is not Suspicion.UNFLAGGED]
    for kind in [*flagged * (SCREEN_LENGTH // ROW_LENGTH), *kinds.keys() - flagged]:
        more = min(ROW_LENGTH if kind in flagged else left, left, len(kinds[kind]) - taken[kind])
        taken[kind], left = taken[kind] + more, left - more
    return [tile for kind, count in taken.items() for tile in kinds[kind][:count]]
