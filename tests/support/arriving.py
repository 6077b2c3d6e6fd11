"""A small smear that takes several tiles, and where a stored slide has its cells."""

import numpy as np
import pytest

from edge.capture import tiles
from edge.imaging.synthetic import UM_PER_PX, draw_smear

SIZE = (1536, 1024)


@pytest.fixture(scope="session")
def wide_smear():
    return draw_smear(*SIZE, seed=5, abnormal_share=0.3)


@pytest.fixture
def small_tiles(monkeypatch):
    """Six for the wide smear."""
    monkeypatch.setattr(tiles, "SIDE_UM", 180.0)


def counted(station, barcode):
    """The cells that count, as x + iy in pixels of the slide's map."""
    review = station.review
    return np.array(
        [
            place.move.apply(complex(each.cell.x, each.cell.y) * UM_PER_PX) / UM_PER_PX
            for field_id, place in review.field_places(barcode).items()
            for each in review.field(field_id).cells
            if not (each.dropped or each.cell.second_look)
        ]
    )


def times_found(smear, places):
    """For each drawn cell that is not at the smear's very edge."""
    inner = [c for c in smear.cells if 30 < c.x < SIZE[0] - 30 and 30 < c.y < SIZE[1] - 30]
    drawn = np.array([complex(cell.x, cell.y) for cell in inner])
    return (abs(drawn[:, None] - places) < 20).sum(axis=1)
