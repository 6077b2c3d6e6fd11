"""A laboratory enters its archive's diagnoses and learns from them, on the rig's touch screen."""

from playwright.sync_api import expect

from edge.store.worklist import Shelf
from tests.support.browser import tap
from tests.support.pages import PIN


def test_a_table_is_checked_entered_and_a_slide_taken_back(store, serve, new_page):
    page, table = new_page(), b"Slide;Diagnosis\r\ns1;H-SIL\r\nS9;normal\r\n"
    page.goto(f"{serve()[1]}/learning")
    page.set_input_files("[data-table]", {"name": "a.csv", "mimeType": "text/csv", "buffer": table})
    expect(page.locator("#plan")).to_contain_text("Line 3: No slide has the ID “S9”")
    tap(page, "Leave out the slides that are not stored")
    page.fill("[name=pin]", "111111")
    tap(page, "Enter the table")
    expect(page.locator("#table-said")).to_contain_text("The PIN is wrong")
    for digit in PIN:
        page.tap(f"[data-digit='{digit}']")
    with page.expect_navigation():
        tap(page, "Enter the table")
    assert store.worklist.slides_on(Shelf.REFERENCE) == [1]
    tap(page, "Take it back: S1")
    expect(page.get_by_role("status")).to_contain_text("S1: Its known diagnosis is taken back")
    assert store.worklist.slides_on(Shelf.REFERENCE) == []


def test_the_page_follows_a_run_to_its_end(archive, serve, new_page):
    (page := new_page()).goto(f"{serve()[1]}/learning")
    with archive.transaction():  # The run cannot keep its change, and so cannot end.
        with page.expect_navigation():
            tap(page, "Learn")
        expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.get_by_role("row", name="Normal slides with priority")).to_be_visible()
    tap(page, "Undo")
    expect(page.get_by_text("with nothing learnt here")).to_be_visible()
