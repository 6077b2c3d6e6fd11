"""Real high-grade fields, carelessly captured, never pass without a word."""

import numpy as np
import pytest

from benchmarks.spoilt_slides import UM_PER_PX, fields_of, scan
from edge import FrameFault, Oddity, Screener, Station
from edge.imaging.decoding import read_image
from edge.rules.wording import causes


@pytest.fixture(scope="module")
def slide_with(real_data, tmp_path_factory):
    normal, lesions = fields_of(real_data / "cric")
    station = Station(tmp_path_factory.mktemp("store"))
    return lambda case: scan(station, case, [(path, np.copy) for path in normal[:6]], lesions[:3])


@pytest.fixture(scope="module")
def sharp(slide_with):
    return slide_with("sharp")


@pytest.mark.parametrize(
    ("case", "fault"), [("blurred", FrameFault.BLURRED), ("half size", FrameFault.WRONG_SCALE)]
)
def test_what_cannot_be_screened_as_it_should_be_is_a_gap(slide_with, case, fault):
    slide = slide_with(case)
    assert (slide.complete, slide.gaps) == (False, {fault: 3})
    assert "3 gaps" in causes(slide)[0]


@pytest.mark.parametrize("case", ["blurred, then sharp", "soft, then sharp", "swapped, then right"])
def test_a_retake_gives_what_a_sharp_first_take_would_have(slide_with, sharp, case):
    slide = slide_with(case)
    assert (slide.complete, causes(slide)) == (True, [])
    assert slide.score == pytest.approx(sharp.score, abs=0.02)
    assert slide.cell_count == pytest.approx(sharp.cell_count, rel=0.02)


@pytest.mark.parametrize("case", ["eyepiece", "stamped"])
def test_a_marked_photo_still_earns_priority(slide_with, case):
    slide = slide_with(case)
    assert (slide.outcome, causes(slide)) == ("priority-review", [])


def test_swapped_colours_are_named(slide_with):
    assert slide_with("red and blue swapped").oddity is Oddity.COLOURS_SWAPPED


def test_swapped_colours_never_replace_the_right_ones(slide_with):
    assert slide_with("soft, then swapped").score == slide_with("soft").score


def test_a_smear_saved_in_grey_is_refused_as_that(real_data):
    for path in fields_of(real_data / "cric")[1][:5]:
        grey = np.repeat(read_image(path)[..., 1:2], 3, axis=2)
        assert "greyscale" in Screener().screen(grey, UM_PER_PX).reason
