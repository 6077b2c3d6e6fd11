"""Going through a slide's cells, by finger and by keyboard."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from edge.rules.bethesda import Result
from edge.rules.marks import NOT_A_CELL, Spot
from edge.station.review import Review
from tests.support.browser import PHONE, TOUCH_SCREEN, settle, tap
from tests.support.mistakes import add_frames, blurred
from tests.support.pages import AWKWARD

on_both_screens = pytest.mark.parametrize("viewport", [TOUCH_SCREEN, PHONE], ids=["rig", "phone"])


@pytest.fixture
def address(store, serve):
    return serve()[1]


def leads(store):
    return [tile.cells[0] for tile in Review(store).gallery(1).first_screen]


def middle(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def on_screen(page, x, y):
    """Where a pixel of the first field is."""
    box = page.locator("svg").bounding_box()
    return box["x"] + x * box["width"] / 1600, box["y"] + y * box["height"] / 1280


@on_both_screens
def test_a_double_tap_labels_one_cell_and_no_control_hides_it(store, address, new_page, viewport):
    (page := new_page(viewport)).goto(f"{address}/slides/1")
    page.locator(".tile").first.tap()
    settle(page)
    for name in ("Confirm", "Field", "Not a cell", "Brighter"):
        control = page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name))
        expect(control).to_be_in_viewport(ratio=1)
    place = middle(page.get_by_role("button", name="Not a cell").bounding_box())
    with page.expect_navigation(wait_until="domcontentloaded"):
        page.touchscreen.tap(*place)
    page.touchscreen.tap(*place)
    settle(page)
    assert store.reviews.marks(1) == {leads(store)[0]: NOT_A_CELL}
    for corner in ("1-5-5", "1-1595-5", "1-5-1275", "1-1595-1275"):
        page.goto(f"{address}/cells/{corner}")
        x, y = middle(page.locator(".chosen").bounding_box())
        assert page.evaluate(f"!!document.elementFromPoint({x}, {y}).closest('.pane')"), corner


@on_both_screens
def test_a_barcode_reader_labels_nothing_and_a_key_does(store, address, new_page, viewport):
    (page := new_page(viewport)).goto(f"{address}/cells/{leads(store)[0]}")
    settle(page)
    page.get_by_role("button", name="Not a cell").focus()
    for delay_ms in (0, 100):
        page.keyboard.type("5C-2031u4\n", delay=delay_ms)
        page.wait_for_timeout(500)
    assert store.reviews.marks(1) == {}
    page.keyboard.press("5")
    expect(page.locator("h1")).to_contain_text("Cell 2 of")
    assert store.reviews.marks(1) == {leads(store)[0]: "HSIL"}


@on_both_screens
def test_each_scan_of_a_barcode_searches_for_that_barcode(address, new_page, viewport):
    (page := new_page(viewport)).goto(address)
    search = page.get_by_role("searchbox")
    for barcode, focused in (("M-204", False), ("S1", False), ("open", True), ("mm-7", False)):
        if focused:
            search.tap()
            page.keyboard.press("End")
        with page.expect_navigation():
            page.keyboard.type(f"{barcode}\n")
        assert page.url == f"{address}/?q={barcode}"


@on_both_screens
def test_the_reviewers_place_is_kept(store, address, new_page, viewport):
    (page := new_page(viewport)).goto(f"{address}/slides/1?show=not-flagged")
    tile = page.locator(".tile").nth(20)
    tile.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    tile.tap()
    settle(page)
    usual = page.locator("svg").bounding_box()["width"]
    for name in ("Zoom in", "Brighter", "Show outlines", "Next"):
        tap(page, name)
    expect(page.locator("h1")).to_contain_text("Cell 22 of")
    settle(page)
    assert page.locator("svg").bounding_box()["width"] == pytest.approx(1.6 * usual, abs=2)
    expect(page.locator(".sharp")).to_have_css("filter", "brightness(1.3)")
    expect(page.locator(".chosen")).to_have_css("opacity", "0")
    page.tap("[data-key=Escape]")
    expect(page).to_have_url(f"{address}/slides/1?show=not-flagged")
    page.wait_for_function("y => Math.abs(scrollY - y) < 2", arg=scrolled)
    assert scrolled > 100


@on_both_screens
def test_a_tap_marks_a_missed_cell_and_the_field_is_as_it_was_left(
    store, address, new_page, viewport
):
    (page := new_page(viewport)).goto(f"{address}/fields/1")
    settle(page)
    found = store.frames.field(1).cells[0]
    page.touchscreen.tap(*on_screen(page, found.cell.x, found.cell.y))
    expect(page).to_have_url(re.compile(rf"/cells/{found.id}\?"))
    page.tap("[data-key=Escape]")
    settle(page)
    for _ in range(2):
        tap(page, "Zoom in")
    view = page.locator("svg").bounding_box()
    page.touchscreen.tap(*middle(page.locator(".pane").bounding_box()))
    page.wait_for_url("**/cells/**")
    if re.search(r"/cells/\d+\?", page.url):
        tap(page, "Not this one: a missed cell")
    page.locator(".labels [value=LSIL]").tap()
    expect(page.locator(".found.missed text")).to_have_text("✎ LSIL")
    settle(page)
    assert page.locator("svg").bounding_box() == pytest.approx(view, abs=2)
    ((spot, _),) = store.reviews.marks(1).items()
    assert (spot.x, spot.y) == pytest.approx((800, 640), abs=4)


@on_both_screens
def test_a_missed_cell_is_marked_by_keyboard_alone(store, address, new_page, viewport):
    (page := new_page(viewport)).goto(f"{address}/fields/1")
    settle(page)
    page.keyboard.press("n")
    expect(page.locator(".aim")).to_be_visible()
    for key in ["Shift+ArrowUp"] * 6 + ["Shift+ArrowLeft"] * 7 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("Missed cell")
    settle(page)
    page.keyboard.press("5")
    page.wait_for_url("**/fields/1")
    assert store.reviews.marks(1) == {Spot(1, 0, 0): "HSIL"}


@on_both_screens
def test_axe_finds_nothing_serious(store, address, new_page, sign, screener, smears, viewport):
    add_frames(store, screener, "open", {"gap": blurred(smears[1])})
    for slide_id in (2, 3):
        sign(store, slide_id, Result.NILM, glass_read=True, findings=["candida"], note=AWKWARD[0])
    for cell in (store.frames.ranking(3)[0], leads(store)[0], Spot(1, 9, 9)):
        store.reviews.mark(cell, "HSIL", None)
    store.diagnoses.record(4, Result.NILM)
    paths = ["", "slides/1", "slides/6", f"cells/{leads(store)[0]}", "cells/1-9-9", "fields/1"]
    paths += ["slides/6/fields", "slides/2/sign", "slides/3/sign", "reject", "transfer", "login"]
    paths += ["slides/1/report", "slides/2/report", "slides/2/report/laboratory"]
    paths += ["people", "people/new", "scan", "slides/1/correct", "learning", "slides/4/diagnosis"]
    page, faults = new_page(viewport), []
    for path in paths:
        assert page.goto(f"{address}/{path}").ok, path
        faults += [
            (path, found["id"], found["nodes"][0]["html"])
            for found in Axe().run(page).response["violations"]
            if found["impact"] in ("serious", "critical")
        ]
    assert not faults
