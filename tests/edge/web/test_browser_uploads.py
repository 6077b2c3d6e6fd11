"""Each mistake in uploading, in Chromium on the rig's screen, through to a correct slide."""

import io
from urllib.parse import urlsplit

import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import expect

from edge.imaging.synthetic import draw_smear
from edge.station.station import Station
from tests.support.browser import PHONE, TOUCH_SCREEN, tap

IMAGES = "**/image?*"


def as_file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def picture(name, seed, kind="PNG", blur=0):
    drawn = Image.fromarray(draw_smear(640, 480, seed).pixels)
    drawn.filter(ImageFilter.GaussianBlur(blur)).save(file := io.BytesIO(), kind)
    return as_file(name, file.getvalue())


class Rig:
    """The server, which keeps its address when it is started again."""

    def __init__(self, serve, new_page):
        self._serve, self.new_page = serve, new_page
        self.server, self.address = serve("--simulate")

    def power_cut(self):
        self.server.kill()
        self.server.wait()

    def power_on(self):
        self.server, _ = self._serve("--simulate", f"--port={urlsplit(self.address).port}")

    def open(self, path, viewport=TOUCH_SCREEN):
        (page := self.new_page(viewport)).goto(f"{self.address}/{path}")
        return page

    def begin(self, barcode="up"):
        page = self.open("scan")
        page.get_by_label("Image files").check()
        page.fill("[name=slide]", barcode)
        page.fill("[name=um_per_px]", "0.25")
        tap(page, "Start")
        expect(page.get_by_text("Add images")).to_be_visible()
        page.wait_for_load_state()
        return page

    def check_complete_after_restart(self, fields, slide_id=1):
        self.power_cut()
        self.power_on()
        page = self.open(f"scan/{slide_id}")
        expect(page).to_have_url(f"{self.address}/slides/{slide_id}")
        stored = Station().review.stored(slide_id)
        assert (stored.slide.complete, stored.fields_counted) == (True, fields)
        return stored


@pytest.fixture
def rig(serve, new_page):
    return Rig(serve, new_page)


def add(page, *files):
    page.set_input_files("[data-upload]", files)


def expect_count(page, count):
    expect(page.locator("#files-count")).to_contain_text(count)


def finish(page, missing=()):
    tap(page, "Finish")
    expect(page.locator("#finish li")).to_have_text(list(missing))
    with page.expect_navigation():
        tap(page, "Yes, finish")


def replace(page, file, answer):
    with page.expect_file_chooser() as asked:
        tap(page, "Replace")
    asked.value.set_files(file)
    expect(page.locator("#upload-answer")).to_contain_text(answer)


def dismiss(page):
    tap(page, "Dismiss")
    tap(page, "Yes, dismiss")
    expect(page.locator("#dismiss")).to_be_visible()  # Not without a reason.
    page.get_by_label("It is not a picture of this slide").check()
    tap(page, "Yes, dismiss")


def test_a_page_that_is_closed_midway_leaves_a_slide_that_is_completed_later(rig):
    # Of one name and one size, as from a phone, so only their content tells them apart.
    files = [picture("image.bmp", seed, "BMP") for seed in range(5)]
    page = rig.begin()
    page.route(IMAGES, lambda sent: sent.abort())
    page.route(IMAGES, lambda sent: sent.continue_(), times=2)
    add(page, *files, files[0] | {"name": "copy.bmp"})
    expect_count(page, "2 of 5")
    page.close()

    expect_count(phone := rig.open("scan/1", PHONE), "2 of 5")
    assert phone.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    finish(phone, missing=[f"image.bmp ({n})" for n in (3, 4, 5)])
    slide = Station().review.slide("up")
    assert (slide.finished, slide.complete, slide.unread_count) == (True, False, 3)
    rig.power_cut()
    rig.power_on()

    expect_count(page := rig.open("scan/1"), "2 of 5")
    tap(page, "Finish")
    tap(page, "Not yet")
    expect(page.locator("#finish")).to_be_hidden()
    add(page, *reversed(files))
    expect_count(page, "5 of 5")
    finish(page)
    rig.check_complete_after_restart(fields=5)


def test_a_damaged_file_is_replaced_and_a_stray_one_dismissed(rig):
    page, good = rig.begin("up"), picture("a.png", 0)
    add(page, as_file("b.png", b"\x89PNG"))
    expect(page.locator("#upload-answer")).to_contain_text("Unreadable")
    finish(page, missing=["b.png"])
    expect(page.locator("main")).to_contain_text("nothing is kept")

    page = rig.begin("up")
    junk = [as_file(name, b"junk") for name in ("Thumbs.db", "._a.png", ".DS_Store")]
    add(page, good, as_file("b.png", b"\x89PNG"), as_file("notes.txt", b"notes"), *junk)
    expect(page.locator("#uploads li")).to_have_count(6)
    expect(page.locator("#unread bdi")).to_have_text(["b.png", "notes.txt"])
    replace(page, good, "the field of another file. b.png is still missing")
    replace(page, picture("soft.png", 1, blur=12), "A gap. Blurred")
    expect(page.locator("#gap-files bdi")).to_have_text(["soft.png"])
    dismiss(page)  # The wrong one.
    expect(page.locator("#dismissed bdi")).to_have_text(["b.png"])
    page.reload()
    tap(page, "Bring back")
    expect(page.locator("#unread bdi")).to_have_text(["b.png", "notes.txt"])
    replace(page, picture("sharp.png", 1), "✓ Screened")
    expect(page.locator("#unread bdi")).to_have_text(["notes.txt"])
    dismiss(page)
    expect_count(page, "3 of 3")
    finish(page)
    stored = rig.check_complete_after_restart(fields=2, slide_id=2)
    assert "notes.txt dismissed. It is not a picture" in stored.history.corrections[-1].reason


def test_uploads_wait_for_a_scan_a_dropped_connection_and_a_restart(rig):
    page, bench = rig.begin(), rig.open("scan")
    bench.get_by_label("The microscope").check()
    bench.fill("[name=slide]", "live")
    tap(bench, "Start")
    tap(bench, "Pause")
    add(page, picture("a.png", 0), picture("b.png", 1))
    note = page.locator("#upload-note")
    expect(note).to_contain_text("Waiting. Slide live is being scanned")
    expect_count(page, "0 of 2")
    tap(bench, "Put aside")
    expect_count(page, "2 of 2")
    expect(note).to_be_hidden()
    bench.close()

    # The server gets the file, and the browser never hears so.
    third = picture("c.png", 2)
    page.route(IMAGES, lambda sent: (sent.fetch(post_data=third["buffer"]), sent.abort()), times=1)
    add(page, third)
    expect(page.locator("#uploads li")).to_have_count(3)
    rig.power_cut()
    add(page, picture("d.png", 3))
    expect(note).to_contain_text("not answering")
    rig.power_on()
    expect_count(page, "4 of 4")
    expect(page.locator("#uploads span")).to_have_text(["✓ Screened."] * 4)
    finish(page)
    assert rig.check_complete_after_restart(fields=4).frames == {"screened": 4}
