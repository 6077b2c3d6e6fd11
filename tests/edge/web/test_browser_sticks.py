"""The Transfer page in Chromium, with a real stick that is full, pulled out or missing."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from edge.station import transfer
from edge.station.station import Station
from edge.transfer import checked_writing
from tests.support.browser import PHONE, TOUCH_SCREEN, tap

SLIDES = ["S1", "<script>alert(1)</script>", "open"]


on_both_screens = pytest.mark.parametrize("screen", [TOUCH_SCREEN, PHONE], ids=["rig", "phone"])


@pytest.fixture
def open_transfer(new_page, visit, media):
    """The server runs in this process, so that a stick can be pulled at an exact moment."""
    servers = []

    def open_transfer(query="", screen=TOUCH_SCREEN):
        app = visit(drive_roots=(media,)).client.application
        servers.append(server := make_server("127.0.0.1", 0, app, threaded=True))
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        page = new_page(screen)
        page.goto(f"http://127.0.0.1:{server.port}/transfer{query}")
        return page

    yield open_transfer
    for server in servers:
        server.shutdown()


def shows(page, text):
    """On the screen as it is, with no scrolling either way."""
    expect(page.get_by_text(text)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@on_both_screens
def test_the_choices_outlast_a_missing_a_full_and_a_pulled_stick(
    store, open_transfer, new_stick, screen
):
    page = open_transfer("?slide=1&slide=3", screen)
    expect(page.get_by_text("No USB stick is plugged in")).to_be_visible()
    page.get_by_label("Slides for review").check()
    (stick := new_stick()).fill()
    tap(page, "Look for sticks")
    tap(page, "Save on CLINIC")
    shows(page, "Nothing was saved on USB stick CLINIC, because it is too full")

    stick.pull_out()
    tap(page, "Save on CLINIC")
    shows(page, "USB stick CLINIC is no longer plugged in")
    stick.plug_in_again()
    page.reload()
    assert stick.names() == ["a holiday.mov"]
    expect(page.get_by_label("Slides for review")).to_be_checked()
    expect(page.locator(".chip")).to_have_text(SLIDES[:2])


def test_a_double_tap_and_a_reload_save_one_file(store, open_transfer, new_stick, once_after):
    stick, page, seen = new_stick(), open_transfer("?slide=1"), threading.Event()
    once_after(checked_writing, "flush_and_forget", lambda: seen.wait(30))
    # Playwright cannot look at a page that is waiting for the next, so the page looks for it.
    note = page.evaluate("""async () => {
        const button = document.querySelector("[name=drive]");
        button.click();
        await new Promise((resolve) => setTimeout(resolve, 100));
        button.click();
        document.querySelector("[data-download]").click();
        return document.querySelector("form .note").textContent;
    }""")
    seen.set()
    assert note == "Saving. Leave the stick in."
    shows(page, "Saved S1.html on CLINIC")
    page.reload()
    assert stick.names() == ["S1.html"]


@on_both_screens
def test_a_parcel_comes_in_once_its_pulled_stick_is_put_back(
    stocked_store, open_transfer, new_stick, once_after, screen
):
    stick = new_stick()
    parcel = Station(stocked_store).transfer.export("slides", stick.path, SLIDES)
    page = open_transfer(screen=screen)
    once_after(transfer, "ParcelFile", stick.pull_out)
    tap(page, f"CLINIC / {parcel.name}")
    shows(page, "because USB stick CLINIC was pulled out")
    stick.plug_in_again()
    with page.expect_navigation():
        page.get_by_role("link", name="Transfer").tap()
    tap(page, f"CLINIC / {parcel.name}")
    expect(page.locator(".log a")).to_have_count(3)
    page.wait_for_load_state()
    page.reload()
    expect(page.get_by_role("heading", name="Export")).to_be_visible()


def test_a_file_chosen_on_a_stick_that_fails_is_not_blamed_on_the_rig(
    stocked_store, open_transfer, new_stick
):
    stick = new_stick()
    parcel = Station(stocked_store).transfer.export("slides", stick.path, SLIDES)
    page = open_transfer()
    page.route("**/upload?size=*", lambda route: (stick.pull_out(), route.continue_()))
    page.set_input_files("[data-parcel]", parcel)
    shows(page, "The parcel could not be read, so nothing was taken in")
    expect(page.locator("[data-parcel]")).to_be_enabled()
