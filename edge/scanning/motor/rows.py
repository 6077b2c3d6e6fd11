"""Which fields a motorised scan takes, and in what order: rows that spread as far as the smear."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

from edge.base.faults import FrameFault

Tile = tuple[int, int]
"""A column and a row."""

# Every field within so far of one with cells is looked at, lest a thin patch pass for the edge.
MARGIN_UM = 400.0
# What is blurred or obscured may be smear, and have more of it beyond.
_SPREADING = (None, FrameFault.BLURRED, FrameFault.OBSCURED)


class Rows:
    """Fields of `size` lie `pitch` apart, both as x + iy in µm. `seen` has each one's fault."""

    def __init__(self, size: complex, pitch: complex, reaches: Callable[[complex], bool]) -> None:
        self._size, self.pitch, self._reaches = size, pitch, reaches
        self.seen: dict[Tile, FrameFault | None] = {}
        self._to_do: dict[int, set[int]] = defaultdict(set)
        self._last: Tile | None = None
        self.goes_out_of_reach = False

    def corner(self, tile: Tile) -> complex:
        return complex(tile[0] * self.pitch.real, tile[1] * self.pitch.imag)

    def want(self, at: complex, within_um: float) -> None:
        """Those around a corner at this place."""
        tile = round(at.real / self.pitch.real), round(at.imag / self.pitch.imag)
        for column, row in self._around(tile, within_um):
            is_new = (column, row) not in self.seen and column not in self._to_do.get(row, ())
            if is_new and self._reaches(self.corner((column, row))):
                self._to_do[row].add(column)

    def next(self) -> Tile | None:
        """Along the row, then any rows above, which the smear has spread to, and then on down."""
        if not self._to_do:
            return None
        column, row = self._last or (0, min(self._to_do))
        row = max((other for other in self._to_do if other <= row), default=min(self._to_do))
        columns = self._to_do[row]
        is_same_row = self._last is not None and row == self._last[1]
        choice = columns if is_same_row else {min(columns), max(columns)}
        return min(choice, key=lambda other: (abs(other - column), other)), row

    def note(self, tile: Tile, fault: FrameFault | None) -> None:
        self.seen[tile], self._last = fault, tile
        self._to_do[tile[1]].discard(tile[0])
        if not self._to_do[tile[1]]:
            del self._to_do[tile[1]]
        if fault in _SPREADING:
            self.want(self.corner(tile), MARGIN_UM)
            beside = (self.corner(other) for other in self._around(tile, 1))
            self.goes_out_of_reach |= not all(map(self._reaches, beside))

    def is_gap(self, tile: Tile) -> bool:
        """Whether it is of the smear and was not screened. A slide's printed ring, its label and
        the edge of its coverslip are not, if they neither touch the smear nor lie within it."""
        if (fault := self.seen[tile]) in (None, FrameFault.BLANK):
            return False
        beside = (self.seen.get(other, FrameFault.BLANK) for other in self._around(tile, 1))
        if fault is FrameFault.BLURRED or None in beside:
            return True
        sound = [other for other, theirs in self.seen.items() if theirs is None]
        lines = ([o[axis] for o in sound if o[1 - axis] == tile[1 - axis]] for axis in (0, 1))
        between = (
            line and min(line) < at < max(line) for line, at in zip(lines, tile, strict=True)
        )
        return any(between)

    def may_be_smear(self, tile: Tile) -> bool:
        """A clot at the smear's end cannot be told from ink beside it."""
        return self.seen[tile] is FrameFault.OBSCURED or self.is_gap(tile)

    @property
    def done_share(self) -> float:
        return len(self.seen) / max(1, len(self.seen) + sum(map(len, self._to_do.values())))

    def smear_mm2(self, unsure: Callable[[Tile], bool] = lambda _: True) -> float | None:
        """What fields with cells cover, with those yet to be taken and the faulty that are
        `unsure`. None if the smear goes on where the stage does not."""
        tiles = {(column, row) for row, columns in self._to_do.items() for column in columns}
        for tile, fault in self.seen.items():
            if fault is None or (fault is not FrameFault.BLANK and unsure(tile)):
                tiles.add(tile)
        if self.goes_out_of_reach or not tiles:
            return None
        pitch, more = self.pitch, self._size - self.pitch
        right = sum((column + 1, row) not in tiles for column, row in tiles)
        below = sum((column, row + 1) not in tiles for column, row in tiles)
        rim = right * more.real * pitch.imag + below * more.imag * pitch.real
        return round((len(tiles) * pitch.real * pitch.imag + rim) / 1e6, 4)

    def _around(self, tile: Tile, within_um: float) -> Iterator[Tile]:
        across, down = (math.ceil(within_um / side) for side in (self.pitch.real, self.pitch.imag))
        columns, rows = range(-across, across + 1), range(-down, down + 1)
        return ((tile[0] + column, tile[1] + row) for column, row in product(columns, rows))
