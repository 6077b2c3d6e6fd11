from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from edge.base.faults import FrameFault
from edge.imaging import frame_checks
from edge.imaging.decoding import read_image
from edge.imaging.scaling import rescale
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.imaging.views import Views

SIZE = (640, 480)


def check_frame(picture, um_per_px):
    return frame_checks.check_frame(Views(np.asarray(picture), um_per_px))


def sharpness(picture, um_per_px):
    return frame_checks.sharpness(Views(np.asarray(picture), um_per_px).grey)


def noise():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8))


def printed_page():
    page = Image.new("RGB", (320, 240), "white")
    ImageDraw.Draw(page).multiline_text(
        (4, 4), "Cervical cytology request form 0123456789\n" * 16, 0
    )
    return page.resize(SIZE)


def dark_field():
    return ImageOps.invert(Image.fromarray(draw_smear(*SIZE, 0).pixels)).point(lambda v: v + 110)


@pytest.mark.parametrize(
    ("picture", "fault"),
    [
        (lambda: Image.new("RGB", SIZE, "white"), FrameFault.BLANK),
        (lambda: Image.new("RGB", SIZE, "black"), FrameFault.DARK),
        (lambda: Image.new("RGB", (3, 3), "pink"), FrameFault.TOO_SMALL),
        (noise, FrameFault.NOT_A_SMEAR),
        (printed_page, FrameFault.NOT_A_SMEAR),
        (dark_field, FrameFault.NOT_A_SMEAR),
    ],
)
def test_what_is_no_field_of_a_smear_is_rejected(picture, fault):
    assert check_frame(picture(), UM_PER_PX) == fault


@pytest.mark.parametrize("name", ["china.jpg", "flower.jpg"])
def test_a_photograph_is_rejected(name):
    library = find_spec("sklearn") or pytest.skip("needs scikit-learn's sample photographs")
    photograph = Image.open(Path(library.origin).parent / "datasets/images" / name)
    assert check_frame(photograph, UM_PER_PX) in (FrameFault.NOT_A_SMEAR, FrameFault.OBSCURED)


@pytest.mark.parametrize("factor", [0.125, 0.25, 0.5, 1, 2])
def test_a_good_field_passes_at_any_scale(smears, factor):
    picture = Image.fromarray(rescale(smears[0].pixels, factor))
    assert check_frame(picture, UM_PER_PX / factor) is None


def test_a_lone_cell_on_empty_glass_is_screened():
    picture = Image.new("RGB", (1376, 1020), (247, 247, 247))
    picture.paste(Image.fromarray(draw_smear(200, 200, 1, abnormal_share=1).pixels), (500, 500))
    assert check_frame(picture, UM_PER_PX) is None


def test_sharpness_falls_with_every_turn_out_of_focus(smears):
    picture = Image.fromarray(smears[0].pixels)
    readings = [sharpness(picture.filter(ImageFilter.GaussianBlur(r)), UM_PER_PX) for r in range(9)]
    assert readings == sorted(readings, reverse=True)


@given(st.integers(1, 150), st.integers(1, 150), st.sampled_from([0.02, 0.11, 0.25, 0.7, 2.0]))
def test_any_size_and_scale_gets_an_answer(smears, width, height, um_per_px):
    answer = check_frame(Image.fromarray(smears[0].pixels[:height, :width]), um_per_px)
    assert answer is None or answer in list(FrameFault)


@pytest.mark.parametrize(
    ("pattern", "um_per_px", "step", "most"),
    [
        ("cric/images/*", 0.228, 6, 0.03),
        ("sipakmed/*/*/*.jpg", 0.177, 4, 0.15),
        ("lbc/*/*/*", 0.47, 9, 0.15),
    ],
)
def test_real_fields_of_three_labs_pass(real_data, pattern, um_per_px, step, most):
    paths = sorted(real_data.glob(pattern))[::step]
    faults = [check_frame(Image.fromarray(read_image(path)), um_per_px) for path in paths]
    assert sum(map(bool, faults)) <= most * len(paths) > 0
