"""Cutting a move into legs. Whatever fails, the stage is then somewhere on one short leg."""

import math

import numpy as np

from edge.capture.stages.board import PerAxis, Steps


def legs(
    start: Steps, end: Steps, longest: PerAxis, least: int, reach: PerAxis | None
) -> list[Steps]:
    """Where each ends. None is under `least` on every axis, even if that makes it over `longest`.

    A move under `least` takes a run-up, which stays within `reach` of nought.
    """
    way = end - start
    axis = int(abs(way).argmax())
    if not (length := int(abs(way[axis]))):
        return []
    if length < least:
        run_up = np.zeros(3, np.int64)
        run_up[axis] = least * np.sign(way[axis])
        # From behind if there is room, so that backlash is taken up as the move itself would.
        for turn in (start - run_up, end + run_up):
            if reach is None or abs(turn[axis]) <= max(reach[axis], abs(start[axis])):
                return [turn, end]
        return []
    count = min(math.ceil((abs(way) / np.maximum(np.floor(longest), 1)).max()), length // least)
    return [start + way * leg // count for leg in range(1, count + 1)]
