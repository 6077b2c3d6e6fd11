"""Where the stage is, kept so that what is on the disk is true at every instant.

Before the stage leaves the box that the disk says it is in, a new box is written. Most moves
therefore write nothing, and a power cut leaves a doubt of half a box.
"""

import numpy as np
from numpy.typing import NDArray

from edge.capture.stages.board import PerAxis, Steps
from edge.capture.stages.settings import Count, CountKeeper
from edge.capture.stages.stage import Limits, Position

# Half a box: across, a field or two, which the pictures make good. In focus, a cell's thickness.
SLACK_UM = np.array([500.0, 500.0, 5.0])


def _per_axis(position: Position) -> PerAxis:
    return np.array([position.x, position.y, position.z], float)


class Reckoning:
    """With no middle, `reach` is None and nothing is kept."""

    def __init__(self, keeper: CountKeeper, limits: Limits) -> None:
        self._keeper, self._limits = keeper, limits
        self._kept = kept = keeper.count()
        self.position = _per_axis(kept.position if kept else Position())
        self._doubt = _per_axis(kept.doubt if kept else Position())
        self.origin: Steps = np.array(kept.origin if kept else (0, 0, 0), np.int64)
        self.reach = kept.reach(limits) if kept else None

    def start_at(self, origin: Steps) -> None:
        self._keep(Count(Position(), Position(), tuple(origin.tolist())))
        self.position, self._doubt, self.origin = np.zeros(3), np.zeros(3), origin
        self.reach = self._limits

    def announce(self, start: PerAxis, end: PerAxis) -> None:
        """Before a leg is made."""
        if not self._kept:
            return
        centre, room = _per_axis(self._kept.position), _per_axis(self._kept.doubt) - self._doubt
        if (np.maximum(abs(start - centre), abs(end - centre)) > room).any():
            slack = np.maximum(SLACK_UM, abs(end - start) / 2)
            self._keep(self._count((start + end) / 2, slack))

    def somewhere_among(self, places: NDArray[np.float64]) -> None:
        """After a leg was cut short. `places` has a row for each, and it may lie between them."""
        low, high = places.min(axis=0), places.max(axis=0)
        self.position, self._doubt = (low + high) / 2, self._doubt + (high - low) / 2
        if self._kept:
            self.reach = self._count(self.position).reach(self._limits)

    def rest(self) -> None:
        if self._kept and self._kept != (count := self._count(self.position)):
            self._keep(count)

    def _count(self, position: PerAxis, slack: PerAxis | float = 0.0) -> Count:
        doubt = Position(*(self._doubt + slack).tolist())
        return Count(Position(*position.tolist()), doubt, tuple(self.origin.tolist()))

    def _keep(self, count: Count) -> None:
        self._keeper.keep_count(count)
        self._kept = count
