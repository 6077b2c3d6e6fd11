import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image

from edge.capture.setup import Setup
from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.imaging.shown_crops import OUTSIDE_THE_FIELD
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.rules.bethesda import Result
from edge.rules.gallery import TOUCHING_UM, Suspicion
from edge.rules.marks import Spot
from edge.station.review import Review
from edge.transfer.receiving import receive
from edge.transfer.summary import summary_of
from tests.support.mistakes import correct
from tests.support.stores import open_store, packed, scan_of

SIDE_PX = round(WHOLE_CELL_UM / UM_PER_PX)


def tiles(visitor, path):
    return re.findall(r'class="tile[^"]*" href="/cells/([\d-]+)', visitor.get(path).text)


def picture(visitor, path):
    return np.asarray(Image.open(io.BytesIO(visitor.get(path).data)), float)


def bare_place(store, field_id=1):
    """Well inside the field, and as far as can be from any cell that was found."""
    found = [complex(each.cell.x, each.cell.y) for each in store.frames.field(field_id).cells]
    points = (complex(x, y) for x in range(200, 1400, 20) for y in range(200, 1000, 20))
    best = max(points, key=lambda point: min(abs(point - other) for other in found))
    return Spot(field_id, int(best.real), int(best.imag))


def test_every_flagged_cell_can_be_reached_from_its_kind(store, visitor):
    assert len(tiles(visitor, "/slides/1")) == 30
    reached = []
    for kind in {*Suspicion} - {Suspicion.UNFLAGGED}:
        for lead in tiles(visitor, f"/slides/1?show={kind}"):
            reached += map(int, tiles(visitor, f"/slides/1?show={kind}&cluster={lead}"))
    cells = store.frames.cells(store.frames.ranking(1))
    assert sorted(reached) == sorted(each.id for each in cells if each.cell.flagged) != []


def test_overlapping_fields_give_a_cell_one_tile(store, screener):
    smear = draw_smear(1500, 700, 3, abnormal_share=0.6)
    with scan_of(store, screener, "overlapping", Setup(UM_PER_PX)) as scan:
        lefts = {}
        for left in range(0, 701, 140):
            scan.add(str(left), np.ascontiguousarray(smear.pixels[:, left : left + 800]), screener)
            lefts[store.frames.last_id(scan.slide_id)] = left
    leads = [tile.cells[0] for tile in Review(store).gallery("overlapping").first_screen]
    places = [complex(c.cell.x + lefts[c.field_id], c.cell.y) for c in store.frames.cells(leads)]
    apart = abs(np.subtract.outer(places, places))[np.triu_indices(len(places), 1)]
    assert len({cell.field_id for cell in store.frames.cells(leads)}) > 2
    assert apart.min() * UM_PER_PX > TOUCHING_UM - 2


def test_a_flagged_cell_is_shown_whole_and_as_sharp_as_it_was_captured(store, visitor, screener):
    pixels = draw_smear(900, 900, 5, abnormal_share=0.6).pixels
    grain = np.random.default_rng(0).normal(0, 6, (900, 900, 1))
    pixels = np.clip(pixels + grain, 0, 255).astype(np.uint8)
    with scan_of(store, screener, "grainy", Setup(UM_PER_PX)) as scan:
        scan.add("a", pixels, screener)
    leads = [tile.cells[0] for tile in Review(store).gallery("grainy").first_screen]
    half = SIDE_PX // 2
    inner = [
        each
        for each in store.frames.cells(leads)
        if each.cell.flagged
        and half <= min(each.cell.x, each.cell.y) <= max(each.cell.x, each.cell.y) < 900 - half
    ]
    assert inner
    for each in inner:
        source = pixels[each.cell.y - half :, each.cell.x - half :][:SIDE_PX, :SIDE_PX]
        large = picture(visitor, f"/cells/{each.id}/surroundings.jpg")
        rim = (len(large) - SIDE_PX) // 2
        for shown in (picture(visitor, f"/cells/{each.id}.jpg"), large[rim:-rim, rim:-rim]):
            # From one pixel to the next, in the rim that a narrow or reduced picture would lose.
            fine = [np.diff(side[:40, :, 1].astype(float)).ravel() for side in (shown, source)]
            assert np.corrcoef(*fine)[0, 1] > 0.5


def test_nothing_is_shown_past_the_fields_edge(visitor):
    shown = picture(visitor, "/cells/1-40-600.jpg")
    assert np.abs(shown[:, : SIDE_PX // 2 - 48] - OUTSIDE_THE_FIELD).max() <= 3
    assert np.abs(shown[:, SIDE_PX // 2 - 36 :] - OUTSIDE_THE_FIELD).mean() > 10


def test_no_flagged_cell_is_called_normal(store, visitor):
    cells = store.frames.cells(store.frames.ranking(1))
    (doubtful, *_) = (each.id for each in cells if each.cell.flagged and each.cell.label == "NILM")
    for path in ("/slides/1", "/slides/1/report", f"/cells/{doubtful}"):
        text = visitor.get(path).text
        assert not re.search("▲ ?NILM|Confirm NILM", text)
    assert "▲ Uncertain" in text


def test_a_tap_takes_the_nearest_nucleus_or_else_the_place_itself(store, visitor):
    for each in store.frames.field(1).cells:
        x, y = each.cell.x, each.cell.y
        led = visitor.get(f"/fields/1/at?x={x}&y={y}&reach=400").location
        assert led.startswith(f"/cells/{each.id}?")
    assert f'href="/cells/1-{x}-{y}?show=field"' in visitor.get(led).text
    spot = bare_place(store)
    led = visitor.get(f"/fields/1/at?x={spot.x}&y={spot.y}").location
    assert led == f"/cells/1-{spot.x}-{spot.y}?show=field"
    assert store.reviews.marks(1) == {}


def test_a_missed_cell_is_in_the_signature_report_parcel_and_training_cells(
    store, visitor, sign, tmp_path
):
    spot = bare_place(store)
    path = f"/cells/1-{spot.x}-{spot.y}"
    assert visitor.post(f"{path}?show=field", label="HSIL").location == "/fields/1"
    assert visitor.get(f"/fields/1/at?x={spot.x + 5}&y={spot.y}").location.startswith(path)
    assert path.removeprefix("/cells/") in tiles(visitor, "/slides/1")
    assert "marked abnormal" in visitor.sign(1, result="NILM", glass_read="yes").text
    sign(store, 1, Result.HSIL)
    assert summary_of(store, 1).labels == {spot: "HSIL"}
    assert visitor.get("/slides/1/report").text.count("<figure>") == 1
    with open_store(tmp_path / "laptop") as laptop:
        receive(laptop, packed(store, "slides", 2, 1))
        ((there, label),) = summary_of(laptop, 2).labels.items()
        assert (there.frame != spot.frame, label) == (True, "HSIL")
        assert Review(laptop).cell_picture(there) == visitor.get(f"{path}.jpg").data
    with zipfile.ZipFile(packed(store, "cells", 1)) as archive:
        (name,) = (name for name in archive.namelist() if name.startswith("HSIL/"))
        learnt = np.asarray(Image.open(io.BytesIO(archive.read(name))), float)
    source = draw_smear(1600, 1280, 7, abnormal_share=0.3).pixels
    assert np.abs(learnt - source[spot.y - 80 :, spot.x - 80 :][:160, :160]).mean() < 4


def test_a_missed_cell_goes_with_its_withdrawn_frame(store, visitor):
    visitor.post("/cells/1-3-3", label="HSIL")
    correct(visitor, 1, "frames", frame=0)
    assert store.reviews.marks(1) == {}
    assert visitor.post("/cells/1-9-9", label="HSIL").status_code == 400


@pytest.mark.parametrize("path", ["/cells/1-1600-5", "/cells/99-5-5", "/slides/1?show=x"])
def test_a_place_that_is_in_no_field_is_not_found(visitor, path):
    assert visitor.get(path).status_code == 404
