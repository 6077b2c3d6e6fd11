import threading

import numpy as np
import pytest

from benchmarks.stored_slides import add_frames, add_slide
from edge.imaging.jpeg import picture_in
from edge.imaging.registration.positions import FieldPosition, Overlap
from edge.imaging.stitching import NOT_SCANNED
from edge.rules.corrections import Change
from edge.rules.marks import NOT_A_CELL, Spot
from edge.rules.tally import Effect, Replaced
from edge.station.review import Review
from edge.transfer.receiving import receive
from edge.web.pages import slide_map
from tests.edge.store.test_focal_planes import OPEN, PLANES
from tests.support.maps import BLUE, GREEN, RED, at, field, gap
from tests.support.stores import open_store, packed, sql


@pytest.fixture
def slide(store, screener):
    """Red, then blue end for end to its right, a gap below, and a gap of no known place."""
    bundle = screener.bundle
    frames = [
        field(bundle, RED, at(0, 0), [(50, 50, "LSIL", 0.9), (90, 20, "NILM", 0.0)]),
        field(bundle, BLUE, FieldPosition((Overlap(0, 380, 100, 180),)), [(30, 20, "HSIL", 0.8)]),
        gap(bundle, GREEN, at(0, 90)),
        gap(bundle, GREEN),
    ]
    return add_slide(store, bundle, "mapped", frames)


def contents(visitor, slide):
    return visitor.get(f"/slides/{slide}/map.json").json


def colour_at(visitor, shown, x, y, zoom=0):
    (column, across), (row, down) = (divmod(int(um * 2.0**zoom), 256) for um in (x, y))
    tile = visitor.get(f"{shown['address']}/{zoom}/{column}/{row}.jpg")
    assert tile.headers["Cache-Control"] == "no-store"
    pixel = np.asarray(picture_in(tile.data))[down, across].astype(int)
    return next((c for c in (RED, GREEN, BLUE, NOT_SCANNED) if abs(pixel - c).max() < 50), None)


def test_fields_flags_marks_and_gaps_are_where_they_lie(store, slide, visitor):
    low, plain, high = store.frames.cells_as_found(slide)
    _, turned, placed, unplaced = store.frames.ids(slide)
    store.reviews.mark(plain, NOT_A_CELL, None)
    store.reviews.mark(Spot(turned, 400, 40), "HSIL", None)
    store.reviews.mark(Spot(unplaced, 4, 4), "LSIL", None)
    shown = contents(visitor, slide)
    assert shown["flags"] == [[str(high), 350, 80, "high-grade"], [str(low), 50, 50, "low-grade"]]
    assert shown["marks"] == [
        [f"{turned}-400-40", 280, 90, "HSIL", True],
        [str(plain), 90, 20, "Not a cell", False],
    ]
    assert shown["gaps"] == [[[0, 90], [200, 90], [200, 190], [0, 190]]]
    assert shown["notes"] == ["Not on the map: gaps 1, flags 0, marks 1."]
    for zoom in (2, 0, -3):
        places = (100, 50), (300, 50), (100, 150), (300, 150), (-50, -50)
        colours = [colour_at(visitor, shown, *place, zoom) for place in places]
        assert colours == [RED, BLUE, GREEN, NOT_SCANNED, NOT_SCANNED]
    assert colour_at(visitor, shown, 100, 95) == RED
    taps = [visitor.get(f"{shown['address']}/at?x={x}&y=150") for x in (100, 300, "x")]
    assert [tap.location for tap in taps] == [f"/fields/{placed}?from=map", None, None]
    assert visitor.get(f"/cells/{plain}/map.json").json["target"] == {"cell": [str(plain), 90, 20]}
    assert "not on the map" in visitor.get(f"/fields/{unplaced}/map.json").json["notes"][0]


def test_a_withdrawn_field_is_never_drawn_even_for_a_map_that_is_open(store, slide, visitor):
    before = contents(visitor, slide)
    assert colour_at(visitor, before, 300, 50) == colour_at(visitor, before, 300, 50, -3) == BLUE
    store.corrections.record(slide, Change.WITHDRAW, "Another slide's", frames=(1, 2))
    for path in ("", "/0/1/0.jpg", "/at?x=300&y=50"):
        assert visitor.get(before["address"] + path).status_code == 409
    after = contents(visitor, slide)
    assert (len(after["flags"]), after["gaps"]) == (1, [])
    assert {colour_at(visitor, after, 300, 50, zoom) for zoom in (0, -3, -4)} == {NOT_SCANNED}
    assert visitor.get(after["address"].replace(f"/{slide}/", "/1/")).status_code == 409
    store.corrections.record(slide, Change.REINSTATE, "It was not", frames=(1,))
    assert colour_at(visitor, contents(visitor, slide), 300, 50) == BLUE


def test_a_scan_goes_on_under_an_open_map_and_a_retake_hides_its_field(
    store, slide, visitor, screener
):
    before = contents(visitor, slide)
    retake = Effect(replaces=(Replaced(0, (0,)),))
    add_frames(store, slide, [field(screener.bundle, GREEN, at(-70, 0), effect=retake)])
    assert visitor.get(before["address"]).json == {"latest": False}
    assert colour_at(visitor, before, 125, 70) == RED
    after = contents(visitor, slide)
    assert visitor.get(after["address"]).json == {"latest": True}
    assert [colour_at(visitor, after, x, 70) for x in (125, 150)] == [GREEN, RED]
    assert [flag[3] for flag in after["flags"]] == ["high-grade"]


def test_a_damaged_picture_is_striped_until_it_is_mended(store, slide, visitor):
    first = store.frames.ids(slide)[0]
    sound = store.frames.record(slide, first).field
    sql(store, "UPDATE fields SET jpeg = x'00' WHERE frame_id = ?", (first,))
    shown = contents(visitor, slide)
    assert [colour_at(visitor, shown, x, 50) for x in (100, 182)] == [None, BLUE]
    assert "X-Damaged" in visitor.get(f"{shown['address']}/0/0/0.jpg").headers
    store.pictures.mend(slide, first, sound)
    assert colour_at(visitor, contents(visitor, slide), 100, 50) == RED


def test_loose_photographs_stand_apart_and_are_said_to(store, visitor, screener):
    slide = add_slide(store, screener.bundle, "loose", [field(screener.bundle, RED)] * 9)
    shown = contents(visitor, slide)
    assert shown["notes"][0].startswith("9 parts that are not joined")
    for left, top, *_ in shown["parts"]:
        colours = [colour_at(visitor, shown, left + x, top + 50) for x in (100, 230)]
        assert colours == [RED, NOT_SCANNED]


def test_a_received_slide_has_the_same_map(store, slide, tmp_path):
    with open_store(tmp_path / "laptop") as laptop:
        receive(laptop, packed(store, "slides", slide))
        ours, theirs = Review(store).maps.latest(slide), Review(laptop).maps.latest(1)
    assert (ours.mosaic.corners == theirs.mosaic.corners).all()
    assert [flag.at for flag in ours.flags] == [flag.at for flag in theirs.flags] != []


def test_every_slide_of_the_released_store_has_a_map(kept, visit):
    visitor = visit()
    for slide in range(1, 5):
        shown = contents(visitor, slide)
        left, top, *_ = shown["parts"][0]
        assert colour_at(visitor, shown, left + 20, top + 20) != NOT_SCANNED


def test_tiles_leave_threads_for_the_other_pages(slide, visitor, monkeypatch):
    tile = contents(visitor, slide)["address"] + "/0/0/0.jpg"
    monkeypatch.setattr(slide_map, "_threads", threads := threading.BoundedSemaphore(1))
    with threads:
        assert (visitor.get(tile).status_code, visitor.get("/").status_code) == (503, 200)
    assert visitor.get(tile.replace("/0/0/0", "/3/0/0")).status_code == 404
    assert visitor.get(tile).status_code == 200


def test_frames_that_were_rolled_back_are_not_remembered(store, slide, screener):
    def add(cells):
        add_frames(store, slide, [field(screener.bundle, RED, cells=[(9, 9, "NILM", 0.0)] * cells)])
        return len(store.frames.cells_as_found(slide))

    def give_up():
        with store.transaction():
            raise InterruptedError(add(1))

    with pytest.raises(InterruptedError, match="4"):
        give_up()
    assert add(2) == 5


def test_damaged_focal_planes_leave_the_cell_to_be_looked_at(store, visitor):
    cell, other, *_ = store.frames.ranking(OPEN)
    store.focal_planes.add(OPEN, cell, PLANES)
    assert 'type="range"' not in visitor.get(f"/cells/{other}").text
    assert visitor.get(f"/cells/{cell}/planes/2.jpg").data == PLANES[2].jpeg
    assert visitor.get(f"/cells/{cell}/planes/3.jpg").status_code == 404
    sql(store, "UPDATE focal_planes SET jpegs = x'00'")
    assert "focal planes are damaged" in visitor.get(f"/cells/{cell}").text
