"""Mistakes at the bench, each taken in Chromium to a slide that is right after a restart."""

import re

import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from edge import PracticeRig, Station
from edge.scanning import advice
from tests.support.browser import tap


@pytest.fixture
def restart(serve):
    """Starts the server, after a power cut if it was running. Returns its address."""
    servers = []

    def restart():
        for server in servers:
            server.kill()
            server.wait()
        server, address = serve("--simulate")
        servers.append(server)
        return address

    return restart


def read_barcode(page, barcode):
    page.wait_for_load_state()
    page.keyboard.type(barcode)
    page.keyboard.press("Enter")


def expect_phase(page, phase):
    expect(page.locator(".scan")).to_have_attribute("data-phase", phase)
    page.wait_for_load_state()


def finish(page):
    tap(page, "Finish")
    tap(page, "Yes, finish")
    page.wait_for_url(re.compile(r"/slides/\d+"))


def sweep_to_the_end(page):
    expect(page.locator("#advice")).to_have_text(advice.SOURCE_ENDED)
    finish(page)


def expect_as_if_unbroken(barcode, data_folder, tmp_path):
    clean = Station(tmp_path / "clean", rig=PracticeRig(0))
    with clean.scanning.sweep(barcode) as sweep:
        unbroken = sweep.run()
    (slide,) = Station(data_folder).review.slides()
    assert (slide.barcode, slide.complete, slide.gaps) == (barcode, True, {})
    assert slide.area_mm2 == pytest.approx(unbroken.area_mm2, rel=0.02)
    assert slide.cell_count == pytest.approx(unbroken.cell_count, abs=3)
    return slide


def test_a_slide_swapped_while_the_scan_stands_still_is_never_mixed_in(
    restart, new_page, data_folder, tmp_path
):
    review = Station(data_folder).review
    (page := new_page()).goto(f"{restart()}/scan")
    read_barcode(page, "Slide A")
    expect(page.locator(".last .found").first).to_be_attached()
    box = page.get_by_role("button", name="Pause").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect_phase(page, "paused")
    tap(page, "Swap the slide")
    expect(page.get_by_text("Put the right slide back")).to_be_visible()
    stored = list(review.frames("Slide A"))
    tap(page, "Resume")
    expect(page.locator("#advice")).to_have_text(advice.WHICH_SLIDE)
    expect(page.locator("[data-live]")).to_have_attribute("width", re.compile(r"\d{3}"))
    tap(page, "Put aside")

    page.wait_for_url("**/scan")
    read_barcode(page, "SLIDE a")
    tap(page, "Resume by hand")
    expect_phase(page, "unidentified")
    page.wait_for_timeout(2000)  # Time enough for two fields.
    read_barcode(page, "Slide B")
    expect_phase(page, "other-slide")
    assert list(review.frames("Slide A")) == stored

    page.goto(f"{restart()}/scan")
    page.get_by_role("link", name="Slide A").tap()
    tap(page, "Resume by hand")
    expect_phase(page, "other-slide")
    read_barcode(page, "Slide A")
    sweep_to_the_end(page)
    page.goto(f"{restart()}/slides/1")
    expect(page.get_by_text("withdraw any fields of that slide")).to_be_visible()
    expect_as_if_unbroken("Slide A", data_folder, tmp_path)


def test_another_barcode_in_mid_scan_pauses_it_and_presses_no_button(
    restart, new_page, data_folder, tmp_path
):
    (page := new_page()).goto(f"{restart()}/scan")
    read_barcode(page, "A1")
    expect_phase(page, "live")
    tap(page, "Finish")
    page.get_by_role("button", name="Yes, finish").focus()
    read_barcode(page, "B 2")
    page.keyboard.press("Enter")
    expect_phase(page, "other-slide")
    expect(page.get_by_role("alert")).to_have_text("You scanned B 2, and this is slide A1.")
    expect(page.locator("#advice")).to_have_text(advice.OTHER_SLIDE)
    page.get_by_label("Slide ID").fill("a1")
    tap(page, "Go on")
    expect_phase(page, "live")
    sweep_to_the_end(page)
    restart()
    expect_as_if_unbroken("A1", data_folder, tmp_path)


def test_calibrating_loses_nothing_typed_no_objective_and_no_slide(
    restart, new_page, data_folder, tmp_path
):
    def save_at(um_per_px):
        page.fill("[name=um_per_px]", um_per_px)
        tap(page, "Use this")
        tap(page, "Back")
        expect(page.locator("[name=um_per_px]")).to_have_value(um_per_px)
        tap(page, "Use this")
        tap(page, "Capture and save")

    (page := new_page()).goto(f"{restart()}/scan")
    page.fill("[name=slide]", "C3")
    page.get_by_label("Liquid-based").check()
    tap(page, "Calibrate")
    tap(page, "Remove")
    tap(page, "Bring back")
    expect(page.get_by_role("button", name="Remove")).to_be_visible()
    page.fill("[name=objective]", "simulated")
    tap(page, "Next")
    expect(page.get_by_role("alert")).to_contain_text("calibrated already")
    page.fill("[name=objective]", "40x")
    tap(page, "Next")
    save_at("0.25")
    expect(page.locator("[name=slide]")).to_have_value("C3")
    tap(page, "Start")
    expect(page.locator("#setup > *")).to_have_text(
        ["Objective 40x", "0.25 µm per pixel", "Liquid-based"]
    )
    expect(page.locator(".last .found").first).to_be_attached()
    tap(page, "Pause")
    tap(page, "Put aside")
    page.get_by_role("link", name="C3").tap()

    for um_per_px in ("0.5", "0.252"):
        tap(page, "Calibrate again")
        save_at(um_per_px)
        tap(page, "Resume by hand")
        if um_per_px == "0.5":
            expect(page.get_by_role("alert").first).to_contain_text("now calibrated at 0.5")
    sweep_to_the_end(page)

    page.goto(f"{(address := restart())}/scan")
    expect(page.get_by_label("Liquid-based")).to_be_checked()
    page.evaluate("location = '/scan/9'")
    tap(page, "Go back")
    expect(page).to_have_url(f"{address}/scan")
    assert expect_as_if_unbroken("C3", data_folder, tmp_path).specimen == "liquid-based"
    assert Station(data_folder).review.stored("C3").history.recalibrated_at


def test_a_gap_is_shown_named_at_finish_and_retaken(restart, new_page, frames, data_folder):
    def add(*names):
        expect_phase(page, "files")
        page.set_input_files("[data-upload]", [frames / name for name in names])

    Image.open(frames / "b.png").filter(ImageFilter.GaussianBlur(10)).save(frames / "soft.png")
    (page := new_page()).goto(f"{restart()}/scan")
    page.get_by_label("Image files").check()
    page.fill("[name=um_per_px]", "0.25")
    page.fill("[name=slide]", "G")
    tap(page, "Start")
    add("a.png", "soft.png")
    expect(page.locator(".last .fault")).to_contain_text("Gap: blurred")
    page.get_by_role("button", name="1 gap to retake").tap()
    expect(page.locator("#gaps figcaption")).to_have_text(["soft.png: blurred"])
    tap(page, "Close")
    tap(page, "Finish")
    expect(page.locator("#finish")).to_contain_text("1 blurred")
    tap(page, "Yes, finish")
    page.wait_for_url("**/slides/1*")

    page.goto(f"{restart()}/scan")
    page.get_by_role("link", name="Finished, 1 gap to retake").tap()
    add("b.png")
    expect(page.locator(".gap-strip")).to_have_count(0)
    finish(page)
    page.goto(f"{restart()}/scan")
    expect(page.get_by_text("Unfinished scans")).to_have_count(0)
    (slide,) = Station(data_folder).review.slides()
    assert (slide.complete, slide.gaps) == (True, {})
