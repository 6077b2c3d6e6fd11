"""The stitched slide and a cell's focal planes, by finger and by keyboard."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from benchmarks.stored_slides import add_frames, add_slide
from edge.rules.corrections import Change
from tests.edge.store.test_focal_planes import PLANES
from tests.support.browser import PHONE, settle, tap
from tests.support.maps import BLUE, RED, at, field

INKED_IN_THE_MIDDLE = """(canvas) => !canvas.hidden && canvas.getContext("2d")
  .getImageData(canvas.width / 2 - 12, canvas.height / 2 - 12, 24, 24).data.some(Boolean)"""


@pytest.fixture
def slide(store, screener):
    """Its gravest flag is in the very middle of the map, among a crowd of others."""
    crowd = [(x, y, "LSIL", 0.9) for x in (160, 180) for y in (30, 50, 70)]
    frames = [
        field(screener.bundle, RED, at(0, 0), [(100, 50, "HSIL", 0.8), *crowd]),
        field(screener.bundle, BLUE, at(-2000, -500)),
        field(screener.bundle, BLUE, at(2000, 500)),
    ]
    return add_slide(store, screener.bundle, "mapped", frames)


def drawn(page):
    expect(page.locator(".leaflet-layer[aria-busy=false]")).to_be_attached()


def tap_middle(page):
    """Once the map has been there to see."""
    drawn(page)
    page.wait_for_timeout(550)
    with page.expect_navigation():
        page.locator(".map").tap()


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    grave = (found for found in violations if found["impact"] in ("serious", "critical"))
    assert not [(node["target"], node["failureSummary"]) for f in grave for node in f["nodes"]]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_reviewer_goes_between_map_cell_and_field(store, slide, serve, new_page, screener):
    gravest, status = store.frames.cells_as_found(slide)[0], "#map-status"
    (page := new_page()).goto(f"{serve()[1]}/slides/{slide}")
    tap(page, "Map")
    expect(page.locator(status)).to_contain_text("1 of the 7")
    expect(page.locator(".scale-bar")).to_have_text("500 µm")
    tap_middle(page)
    assert f"/cells/{gravest}?" in page.url
    settle(page)
    page.get_by_role("button", name="Not a cell").tap()
    drawn(page)
    assert store.reviews.marks(slide).keys() == {gravest}
    expect(page.locator(status)).to_contain_text("Not a cell, 7 of 7")
    page.keyboard.press("n")
    expect(page.locator(status)).to_contain_text("Low-grade, 1 of 7. Flags and marks in view: 7")
    tap(page, "Zoom out")
    expect(page.locator(".scale-bar")).to_have_text("100 µm")
    assert page.locator(".overlay").evaluate(INKED_IN_THE_MIDDLE)
    assert_accessible(page)
    with page.expect_navigation():
        page.keyboard.press("Escape")

    page.goto(page.url.replace(f"slides/{slide}", f"cells/{gravest}?show=marked"))
    began = page.url
    tap(page, "Map")
    expect(page.locator(".scale-bar")).to_have_text("50 µm")
    tap(page, "\u2039 Cell")
    assert page.url == began
    tap(page, "Field")
    tap(page, "Map")
    tap(page, "Show outlines")
    page.locator(".map").press("ArrowLeft")
    tap_middle(page)
    expect(page).to_have_url(re.compile(r"/fields/\d+\?from=map"))
    tap(page, "\u2039 Map")
    drawn(page)
    tap(page, "Show outlines")

    add_frames(store, slide, [field(screener.bundle, BLUE, at(0, 100), [(50, 9, "HSIL", 1.0)])])
    page.evaluate("dispatchEvent(new Event('visibilitychange'))")
    tap(page, "Show it")
    drawn(page)
    tap(page, "The whole slide")
    expect(page.locator(status)).to_contain_text("of the 8")
    store.corrections.record(slide, Change.WITHDRAW, "Another slide's", frames=(0,))
    page.evaluate("dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator(status)).to_contain_text("in view: 1")


def test_focusing_through_a_cell_marks_nothing(store, slide, serve, new_page):
    store.focal_planes.add(slide, cell := store.frames.ranking(slide)[0], PLANES)
    (page := new_page(PHONE)).goto(f"{serve()[1]}/cells/{cell}")
    settle(page)
    reading, shown = page.locator(".focus output"), page.locator(".plane.shown")
    expect(reading).to_have_text("As scanned")
    expect(shown).to_have_count(0)
    page.keyboard.press(",")
    expect(reading).to_have_text("-2.0 µm")
    for key in ("ArrowRight", "Enter", "ArrowRight"):
        page.get_by_role("slider").press(key)
    tap(page, "Focus up")
    expect(reading).to_have_text("+2.0 µm")
    expect(shown).to_have_attribute("href", f"/cells/{cell}/planes/2.jpg")
    assert (shown.get_attribute("width"), store.reviews.marks(slide)) == ("288.0", {})
    assert_accessible(page)
    page.get_by_role("slider").press("m")
    drawn(page)
    assert_accessible(page)
