from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.frame_checks import real_fields
from benchmarks.spoiling import as_jpeg, defocused, stamped, through_eyepiece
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


def glass(dust=0, lamp=(235, 228, 215), noise=3):
    """Unevenly lit."""
    rng, (y, x) = np.random.default_rng(1), np.ogrid[-1:1:768j, -1:1:1024j]
    specks = np.zeros((768, 1024))
    for at in rng.integers(0, 768, (dust, 2)).tolist():
        cv2.circle(specks, at, int(rng.integers(3, 12)), rng.uniform(0.2, 0.7), cv2.FILLED)
    light = (1 - 0.12 * (x * x + y * y)) * (1 - cv2.GaussianBlur(specks, (0, 0), 2))
    return as_jpeg(light[..., None] * lamp + rng.normal(0, noise, (768, 1024, 3)))


@pytest.mark.parametrize(
    "picture",
    [
        glass,
        lambda: glass(dust=12),
        lambda: glass(noise=10),
        lambda: glass(lamp=(400, 400, 400)),
        lambda: glass(dust=6, lamp=(290, 290, 290)),
        lambda: through_eyepiece(glass(dust=4), np.random.default_rng(0))[0],
        lambda: stamped(glass(), np.random.default_rng(0))[0],
    ],
)
def test_empty_glass_is_blank(picture):
    assert check_frame(picture(), UM_PER_PX) is FrameFault.BLANK


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        *(
            (lambda pixels, um=um: defocused(pixels, um / UM_PER_PX), FrameFault.BLURRED)
            for um in (1.3, 4, 15)
        ),
        (lambda pixels: cv2.blur(pixels, (48, 1)), FrameFault.BLURRED),
        (lambda pixels: 225 + pixels // 12, FrameFault.BLURRED),
        (lambda pixels: cv2.add(pixels, np.full_like(pixels, 120)), FrameFault.TOO_BRIGHT),
        (lambda pixels: pixels // 8, FrameFault.DARK),
        (
            lambda pixels: cv2.circle(pixels.copy(), (300, 240), 330, (16, 18, 40), -1),
            FrameFault.OBSCURED,
        ),
    ],
)
def test_a_smear_that_cannot_be_read_is_never_taken_for_empty_glass(spoil, fault):
    assert check_frame(spoil(draw_smear(*SIZE, 30).pixels), UM_PER_PX) is fault


def test_a_shaken_frame_is_blurred_however_few_cells_it_has():
    shaken = cv2.blur(draw_smear(2048, 768, 0).pixels, (48, 1))[::2, ::2]
    for left in range(0, 768, 128):
        small = np.ascontiguousarray(shaken[:192, left : left + 256])
        assert check_frame(small, 2 * UM_PER_PX) in (FrameFault.BLURRED, FrameFault.BLANK)


def test_a_blurred_smear_is_not_made_sharp_by_a_rim_or_a_stamp():
    blurred, rng = defocused(draw_smear(1024, 768, 30).pixels, 6), np.random.default_rng(0)
    for spoil in (through_eyepiece, stamped) * 3:
        assert check_frame(spoil(blurred, rng)[0], UM_PER_PX) is FrameFault.BLURRED


@pytest.mark.parametrize("seed", range(20, 24))
def test_a_small_dark_crowded_or_dim_field_is_screened(seed):
    layers = [draw_smear(400, 300, seed + 10 * at, 1).pixels / 247 for at in range(6)]
    crowded = (240 * np.prod(layers, axis=0).clip(0, 1) ** 0.8).astype(np.uint8)
    assert check_frame(crowded, UM_PER_PX) is None
    assert check_frame(draw_smear(*SIZE, seed).pixels // 3, UM_PER_PX) is None


def test_the_real_fields_of_every_laboratory_pass(real_data):
    for name, fields in real_fields(real_data, "reported").items():
        some = fields[:: 1 + len(fields) // 40]
        faults = [check_frame(read_image(field.path), field.um_per_px) for field in some]
        assert sum(map(bool, faults)) <= 1 < len(some), name
