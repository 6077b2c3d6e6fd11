import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.imaging.cell_boxes import cell_boxes
from edge.imaging.cuts import CellShape, FieldSize, cut_out, field_of


@pytest.mark.parametrize("um_per_px", [0.2, 0.5])
@pytest.mark.parametrize("radii_um", [(8, 7), (16, 12), (22, 28)])
def test_a_lone_cell_gets_its_own_box_wherever_its_nucleus_lies(um_per_px, radii_um):
    def px(*lengths):
        return tuple(round(length / um_per_px) for length in lengths)

    pixels = np.full((*px(120, 140), 3), 240, np.uint8)
    cv2.ellipse(pixels, px(70, 60), px(*radii_um), 0, 0, 360, (150, 190, 200), cv2.FILLED)
    nucleus = px(70 + radii_um[0] / 5, 60)
    cv2.circle(pixels, nucleus, *px(3.5), (60, 40, 100), cv2.FILLED)
    (box,) = cell_boxes(pixels, np.array([nucleus]), um_per_px) * um_per_px
    assert box == pytest.approx(
        [*np.subtract((70, 60), radii_um), *np.add((70, 60), radii_um)], abs=2.5
    )


@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 9), st.booleans())
def test_every_nucleus_gets_a_cell_of_the_stated_shape(width, height, seed, square):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256, size=(height, width, 3), dtype=np.uint8)
    nuclei = rng.integers((width, height), size=(seed, 2))
    cells = cut_out(pixels, nuclei, 0.5, CellShape(15, 40, square))
    assert len(cells) == seed
    assert all(30 <= side <= 80 for cell in cells for side in cell.shape[:2])
    assert not square or all(cell.shape[0] == cell.shape[1] for cell in cells)


@given(st.integers(50, 3000), st.integers(50, 3000), st.integers(0, 9))
def test_fields_are_near_their_size_and_hold_their_nuclei(width, height, seed):
    boxes = FieldSize(200, 150).boxes(width, height, 0.5)
    assert np.abs(boxes[:, 2:] / (400, 300) - 1).max() <= 0.151
    nuclei = np.random.default_rng(seed).integers((width, height), size=(20, 2))
    own = boxes[field_of(boxes, nuclei)]
    assert ((own[:, :2] - 1 <= nuclei) & (nuclei <= own[:, :2] + own[:, 2:] + 1)).all()
