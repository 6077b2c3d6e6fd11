"""A synthetic slide that has been scanned, to be put back on the stage."""

import shutil
from contextlib import contextmanager
from functools import cache

from edge.capture.practice import PracticeRig
from edge.capture.simulator import demo_slide
from edge.imaging.synthetic import UM_PER_PX
from edge.station.station import Station

SLIDE = "P1"


@cache
def smear(seed=0):
    return demo_slide(seed)[0]


@contextmanager
def swept_station(data_folder, tmp_path_factory):
    """With a copy of a store that is made once."""
    if not (swept := tmp_path_factory.getbasetemp() / "swept").exists():
        with (
            Station(swept, rig=PracticeRig(0, seed=0)) as station,
            station.scanning.sweep(SLIDE) as sweep,
        ):
            sweep.run()
    shutil.copytree(swept, data_folder)
    with Station(data_folder, rig=PracticeRig(0, seed=0)) as station, station.connected():
        yield station


def cells_from_left(station):
    """Each with its place on the smear, in pixels. The sweep began at the smear's corner."""
    places = station.review.field_places(SLIDE)
    cells = [
        (each, places[each.field_id].move.shift / UM_PER_PX + complex(each.cell.x, each.cell.y))
        for each in station.review.cells(station.review.ranking(SLIDE))
    ]
    return sorted(cells, key=lambda cell: cell[1].real)
