import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from edge.base.faults import FrameFault, Oddity
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.imaging.views import Views
from edge.rules.familiarity import ZOOM, Range, Size, size_of, slide_oddity
from edge.rules.tally import Tally
from tests.support.pages import rewrite


@pytest.fixture(scope="module")
def field():
    return draw_smear(1376, 1020, seed=4, abnormal_share=0).pixels


@pytest.fixture
def screened(edge_screen, tmp_path):
    def screened(pixels, um_per_px=UM_PER_PX):
        Image.fromarray(pixels).save(tmp_path / "field.bmp")
        call = "run", tmp_path / "field.bmp", "--slide", "S", "--um-per-px", um_per_px, "--json"
        return edge_screen(*call).lines

    return screened


def test_familiar_material_has_no_reason(screened, field):
    frame, slide = screened(field)
    assert (slide["unfamiliar"], slide["unfamiliar_reason"]) == (False, None)
    assert any(not cell["members"] for cell in frame["cells"])


@pytest.mark.parametrize(
    ("change", "times", "reason"),
    [
        (np.copy, 4, Oddity.CELLS_TOO_LARGE),
        (np.copy, 0.45, Oddity.CELLS_TOO_SMALL),
        (lambda pixels: 255 - (255 - pixels) // 3, 1, Oddity.PALE),
        (lambda pixels: pixels[..., [0, 2, 1]], 1, Oddity.OFF_COLOUR),
    ],
)
def test_odd_material_is_named_and_not_triaged(screened, edge_screen, field, change, times, reason):
    frame, slide = screened(change(field), UM_PER_PX * times)
    assert (slide["unfamiliar"], slide["oddity"]) == (True, reason)
    assert slide["unfamiliar_reason"] == reason.sentence
    assert all(cell["members"] for cell in frame["cells"])
    assert reason.sentence in edge_screen("show", "S").out


def test_the_reviewer_and_the_report_are_told_why(store, visit):
    said = Oddity.PALE.sentence
    rewrite(
        store, "UPDATE slides SET unfamiliar = 1, unfamiliar_reason = ? WHERE id = 1", ("pale",)
    )
    visitor = visit()
    assert all(said in visitor.get(page).text for page in ("/slides/1", "/slides/1/report"))
    assert said not in visitor.get("/slides/2").text


def test_a_few_odd_fields_or_cells_do_not_make_a_slide_unfamiliar():
    odd = {Oddity.PALE: 5, Oddity.CELLS_TOO_LARGE: 5}
    assert Tally(fields=10, odd=odd, judged=4, unusual=4).oddity is None
    assert Tally(fields=9, odd=odd).oddity == Oddity.CELLS_TOO_LARGE
    assert Tally(fields=10, judged=40, unusual=21).oddity == Oddity.UNUSUAL_CELLS


def test_real_fields_at_a_wrong_scale_are_noticed(screener, real_data):
    fields = [
        np.asarray(Image.open(p)) for p in sorted((real_data / "cric/images").iterdir())[::24]
    ]
    for times, reason in ((0.5, Oddity.CELLS_TOO_SMALL), (2, Oddity.CELLS_TOO_LARGE)):
        noticed = [reason in screener.locate(Views(f, 0.228 * times)).oddities for f in fields]
        assert np.mean(noticed) > 0.5
    assert np.mean([bool(screener.locate(Views(f, 0.228)).oddities) for f in fields]) < 0.3


def summed(screener, fields, um_per_px):
    traits = [screener.locate(Views(pixels, um_per_px)).traits for pixels in fields]
    return {name: sum(each[name] for each in traits) for name in traits[0]}, len(traits)


@pytest.mark.parametrize(
    ("times", "oddity"), [(0.5, Oddity.CELLS_TOO_SMALL), (2.5, Oddity.CELLS_TOO_LARGE)]
)
def test_a_field_at_another_magnification_has_a_fault_and_keeps_its_cells(
    screener, field, times, oddity
):
    assert oddity in screener.locate(Views(field, UM_PER_PX * times)).oddities
    frame = screener.screen(field, UM_PER_PX * times)
    assert (frame.fault, bool(frame.cells)) == (FrameFault.WRONG_SCALE, True)


def test_large_abnormal_nuclei_are_not_taken_for_another_magnification(screener):
    lesions = [draw_smear(1024, 768, seed, abnormal_share=1).pixels for seed in range(20, 24)]
    assert not any(screener.locate(Views(pixels, UM_PER_PX)).fault for pixels in lesions)
    assert slide_oddity(*summed(screener, lesions, UM_PER_PX)) is None


def test_swapped_red_and_blue_are_named(screener, field):
    detections = screener.locate(Views(field[..., ::-1].copy(), UM_PER_PX))
    assert detections.fault is FrameFault.COLOURS_SWAPPED
    assert Oddity.COLOURS_SWAPPED in detections.oddities


def test_a_slighter_error_of_scale_needs_more_fields():
    def oddity(doublings, fields):
        return slide_oddity(Size(doublings, 50 * fields).traits, fields)

    assert [oddity(-0.8, fields) for fields in (2, 3)] == [None, Oddity.CELLS_TOO_SMALL]
    assert [oddity(0.4, fields) for fields in (3, 100)] == [None, Oddity.CELLS_TOO_LARGE]
    assert oddity(0.15, 10_000) is oddity(-0.15, 10_000) is slide_oddity({}, 5) is None


@given(st.floats(-3, 3), st.floats(0, 500))
def test_a_bundle_that_cannot_tell_sizes_is_not_overruled(second_opinion, evidence):
    assert size_of(0, evidence, second_opinion, {ZOOM: Range(-0.55, 0.55)}).doublings == 0
    assert size_of(1, evidence, second_opinion, {}) == Size(0, 0)


def test_a_real_slide_s_scale_typed_a_third_too_low_is_named(screener, real_data):
    paths = sorted((real_data / "cric/images").iterdir())[1::16]
    fields = [np.asarray(Image.open(path)) for path in paths]
    assert slide_oddity(*summed(screener, fields, 0.228)) is None
    assert slide_oddity(*summed(screener, fields, 0.228 * 0.67)) is Oddity.CELLS_TOO_SMALL
