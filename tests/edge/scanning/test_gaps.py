"""Fields that could not be screened, or were screened badly, and their retakes."""

import gc
import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from benchmarks.spoiling import through_eyepiece
from edge import Adequacy, Result, Statement, Station
from edge.base.faults import FrameFault
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning.slide_map import SlideMap
from edge.scanning.uploads import Upload
from edge.station.correcting import Grounds

HOPELESS_PX, SOFT_PX = 14, 2.5


@pytest.fixture
def station(data_folder):
    with Station(data_folder) as station:
        yield station


@pytest.fixture(scope="module")
def wholes():
    return [Image.fromarray(draw_smear(1400, 700, n, abnormal_share=0.4).pixels) for n in (5, 6)]


@pytest.fixture
def shot(wholes, tmp_path):
    def shot(left=0, blur_px=0, smear=0):
        path = tmp_path / f"{smear}-{left}-{blur_px}.png"
        view = wholes[smear].filter(ImageFilter.GaussianBlur(blur_px))
        view.crop((left, 0, left + 800, 640)).save(path, compress_level=1)
        return path

    return shot


@pytest.fixture
def scan(station):
    def scan(barcode, *files, resume=False):
        return station.scanning.scan(barcode, files, um_per_px=UM_PER_PX, resume=resume)

    return scan


def test_a_rejected_field_keeps_its_picture_and_a_later_retake_closes_it(station, scan, shot):
    slide = scan("S1", shot(smear=1), shot(blur_px=HOPELESS_PX))
    assert (slide.finished, slide.complete, slide.gap_count) == (True, False, 1)
    [gap] = station.review.gaps("S1")
    kept = Image.open(io.BytesIO(station.review.field_picture(gap.id)))
    assert kept.width / kept.height == pytest.approx(800 / 640, abs=0.01)

    slide = scan("S1", shot(left=30), resume=True)
    assert (slide.complete, slide.gap_count, station.review.gaps("S1")) == (True, 0, [])


@pytest.mark.parametrize("elsewhere", [{"smear": 1}, {"left": 400}])
def test_a_field_of_another_place_leaves_a_gap_open(scan, shot, elsewhere):
    assert scan("S1", shot(blur_px=HOPELESS_PX), shot(**elsewhere)).gap_count == 1


def test_losing_focus_on_a_field_that_was_screened_opens_no_gap(scan, shot):
    assert scan("S1", shot(), shot(blur_px=HOPELESS_PX)).complete


def test_several_tries_at_one_field_are_one_gap(scan, shot):
    assert scan("S1", shot(blur_px=HOPELESS_PX), shot(blur_px=HOPELESS_PX + 2)).gap_count == 1


def test_empty_glass_is_no_gap(scan, shot, tmp_path):
    Image.fromarray(np.full((640, 800, 3), 238, np.uint8)).save(glass := tmp_path / "glass.png")
    assert scan("S1", shot(), glass).complete


def test_withdrawing_a_retake_opens_its_gap_again(station, scan, shot):
    assert scan("S1", shot(blur_px=HOPELESS_PX), shot()).complete
    slide = station.correcting.withdraw("S1", [1], Grounds("Another slide's"))
    assert (slide.complete, slide.gap_count) == (False, 1)
    assert station.correcting.reinstate("S1", [1], Grounds("Its own after all")).complete


def counts(slide):
    return slide.cell_count, slide.flagged_count, slide.score, round(slide.area_mm2, 3)


def test_the_sharper_view_counts_whichever_comes_first(station, scan, shot):
    sharp, soft = scan("sharp", shot()), scan("soft", shot(blur_px=SOFT_PX))
    assert soft.cell_count > 0
    assert counts(soft) != counts(sharp)
    assert counts(scan("A", shot(blur_px=SOFT_PX), shot())) == counts(sharp)
    assert counts(scan("B", shot(), shot(blur_px=SOFT_PX))) == counts(sharp)
    assert len(station.review.ranking("A")) == sharp.cell_count
    assert [frame.fault for frame in station.review.frames("B")] == [None, FrameFault.ALREADY_SEEN]
    assert counts(station.correcting.withdraw("A", [1], Grounds("To see"))) == counts(soft)


def test_a_cell_shared_with_a_neighbour_counts_once_through_a_retake(scan, shot):
    sharp = scan("sharp", shot(), shot(500))
    for order, files in enumerate(
        [
            (shot(blur_px=SOFT_PX), shot(500), shot()),
            (shot(blur_px=SOFT_PX), shot(), shot(500)),
            (shot(), shot(500, SOFT_PX), shot(500)),
        ]
    ):
        assert scan(str(order), *files).cell_count == pytest.approx(sharp.cell_count, abs=1)


def test_overlapping_eyepiece_photos_count_each_cell_and_their_area_once(scan, shot):
    def photo(left):
        pixels = np.asarray(Image.open(path := shot(left)))
        spoilt, shows = through_eyepiece(pixels, np.random.default_rng(1))
        Image.fromarray(spoilt).save(path)
        return path, np.pad(shows, ((0, 0), (left, 600 - left)))

    (first, seen), (second, also_seen) = photo(0), photo(150)
    one, other, both = scan("1", first), scan("2", second), scan("both", first, second)
    more = (seen | also_seen).sum() / seen.sum()
    assert both.area_mm2 / one.area_mm2 == pytest.approx(more, rel=0.1)
    assert one.cell_count <= both.cell_count < one.cell_count + other.cell_count
    assert scan("again", first, photo(2)[0]).cell_count == one.cell_count


def test_a_gap_that_was_withdrawn_and_reinstated_can_still_be_retaken(station, scan, shot):
    scan("S1", shot(smear=1), shot(blur_px=HOPELESS_PX))
    assert station.correcting.withdraw("S1", [1], Grounds("Dust")).complete
    assert not station.correcting.reinstate("S1", [1], Grounds("No dust")).complete
    assert scan("S1", shot(), resume=True).complete


@pytest.mark.parametrize("uploaded", [False, True])
def test_the_duplicate_of_a_withdrawn_field_counts_when_added_again(station, scan, shot, uploaded):
    first, twin, uploads = shot(), shot(blur_px=0.5), station.scanning.uploads
    keeps_it_open = shot(blur_px=HOPELESS_PX, smear=1)
    slide_id = uploads.begin("S1", um_per_px=UM_PER_PX)

    def add(*files):
        for path in files if uploaded else ():
            uploads.add(slide_id, Upload(path.name), path)
        return station.review.slide("S1") if uploaded else scan("S1", *files, resume=True)

    add(first, twin, keeps_it_open)
    assert station.correcting.withdraw("S1", [0], Grounds("Spoilt")).cell_count == 0
    assert add(twin).cell_count == add(twin).cell_count == scan("alone", twin).cell_count > 0


def test_a_signature_is_out_of_date_once_the_slide_has_a_gap_that_it_never_saw(
    station, scan, shot, tmp_path
):
    def send(sender, receiver, kind):
        with sender.transfer.export(kind, tmp_path).open("rb") as parcel:
            return receiver.transfer.take_in(parcel)[0]

    scan("S1", shot(), shot(blur_px=HOPELESS_PX, smear=1))
    send(station, laptop := Station(tmp_path / "laptop"), "slides")
    laptop.people.add("R", password="a long password", pin="314159")
    statement = Statement(Adequacy.SATISFACTORY, Result.NILM, glass_read=True)
    laptop.review.sign("S1", statement, "R", "314159", laptop.review.version("S1"))
    assert scan("S1", shot(600, HOPELESS_PX, smear=1), resume=True).gap_count == 2
    for receipt in (send(laptop, station, "signatures"), send(station, laptop, "slides")):
        assert "must be signed again" in receipt.message


def test_a_finished_scan_frees_its_map_without_a_collection(scan, shot):
    gc.collect(), gc.disable()
    try:
        scan("S1", shot())
        assert not [each for each in gc.get_objects() if type(each) is SlideMap]
    finally:
        gc.enable()
