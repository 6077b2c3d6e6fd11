"""Every stand-in by name, and a station whose stage is one."""

from functools import partial

from edge.capture.stages.settings import Kind
from tests.support.firmware.grbl import Grbl
from tests.support.firmware.marlin import Marlin
from tests.support.firmware.sangaboard import Sangaboard05, Sangaboard1

BOARDS = {
    "sangaboard-0.5": Sangaboard05,
    "sangaboard-1": Sangaboard1,
    "grbl": Grbl,
    # Locked until it is homed, and reporting work positions in inches.
    "grbl-locked": partial(Grbl, settings={22: 1, 10: 0, 13: 1}),
    "marlin": Marlin,
    "marlin-plain": partial(Marlin, emergency_parser=False),
}


def set_up(station, board, limits=None):
    """With its middle where the stand-in's slide is."""
    station.stage.configure(Kind(board.kind), board.port, limits)
    station.stage.set_middle()
