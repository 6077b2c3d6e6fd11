import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.imaging.stain import measure_stain, normalized
from edge.imaging.synthetic import UM_PER_PX

lamps = st.tuples(*[st.floats(0.45, 1)] * 3)


def under(lamp, pixels):
    return ((pixels + 1.0) * lamp - 0.5).clip(0).astype(np.uint8)


@given(lamps)
def test_a_frame_looks_the_same_under_any_lamp(smears, lamp):
    plain = smears[0].pixels[::4, ::4]
    first, second = (normalized(p, measure_stain(p)) for p in (plain, under(lamp, plain)))
    assert np.abs(first.astype(int) - second).max() <= 3
    assert np.median(second.max(axis=(0, 1))) == 255


@pytest.mark.parametrize("level", [0, 255])
def test_a_plain_frame_has_no_stain(level):
    assert measure_stain(np.full((3, 2, 3), level, np.uint8)).density.tolist() == [0, 0, 0]


def test_a_dim_tinted_frame_gives_the_same_flags(screener, smears):
    def flagged(lamp):
        found = [screener.screen(under(lamp, smear.pixels), UM_PER_PX) for smear in smears]
        return [sum(cell.flagged for cell in frame.cells) for frame in found]

    assert flagged((0.5, 0.62, 0.7)) == flagged((1, 1, 1)) != [0, 0, 0]
