"""The live map, warnings, the motorised stage and waiting fields, on a rig that a test reaches."""

import io
import re
import threading
import time
from itertools import cycle, repeat

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect
from werkzeug.serving import make_server

from edge.base.errors import StoreError
from edge.capture.motions import Mounting, never_stopping
from edge.capture.rigs import AttachedCamera, CameraRig
from edge.capture.simulator import by_hand, raster
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.scanning import advice
from edge.scanning.backlog import Backlog
from edge.scanning.live import map_picture
from edge.scanning.motor import covering, focal_planes, rows
from edge.scanning.sweep import Sweep
from edge.station.stage import MotorisedStage
from tests.support.bench import SIZE, VIEW_UM, Bench
from tests.support.browser import PHONE, TOUCH_SCREEN, tap

ON_RIG = {"slide": "A", "source": "rig", "specimen": "liquid-based", "objective": "simulated"}
COUNT_TONES = """window.tones = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function () { tones.push(this.frequency.value); start.call(this) }
"""
HAS_RED = """(map, red) => map.getContext("2d").getImageData(0, 0, map.width, map.height).data
  .some((level, at) => at % 4 === 0 && level === red)"""


@pytest.fixture(scope="module")
def smear():
    return draw_smear(2040, 864, seed=5).pixels


@pytest.fixture
def open_pages(visit, new_page):
    """Returns the start page of a rig, and its station."""
    servers = []

    def open_pages(rig):
        app = visit(rig=rig).client.application
        servers.append(server := make_server("127.0.0.1", 0, app, threaded=True))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        (page := new_page()).add_init_script(COUNT_TONES)
        page.goto(f"http://127.0.0.1:{server.port}/scan")
        page.fill("[name=slide]", "A")
        return page, app.extensions["station"]

    yield open_pages
    for server in servers:
        server.shutdown()
        server.server_close()


def expect_phase(page, phase):
    expect(page.locator(".scan")).to_have_attribute("data-phase", phase)
    page.wait_for_load_state()


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert not [found for found in violations if found["impact"] in ("serious", "critical")]
    for viewport in (PHONE, TOUCH_SCREEN):
        page.set_viewport_size(viewport)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_sweep_warns_aloud_and_is_screened_after_the_slide_is_off(open_pages, smear, monkeypatch):
    stops, swept = raster(4, 2, SIZE, overlap=0.2), threading.Event()
    finished, mended, screen_next = threading.Event(), threading.Event(), Backlog.screen_next
    give_up = time.monotonic() + 60

    def hand():
        yield from by_hand(stops, 4, 0)
        swept.set()
        to_and_fro = [100j, 350 + 100j] * 20
        for pose in cycle(never_stopping(to_and_fro, 1600, UM_PER_PX)):
            if finished.wait(0.03):
                break
            yield pose
        yield from repeat(stops[-1])

    def slowly(backlog, screener):
        finished.wait(max(0, give_up - time.monotonic()))
        if threading.current_thread().name == "catching up" and not mended.is_set():
            raise StoreError("The disk is full.")
        return screen_next(backlog, screener)

    def finish(sweep, finish=Sweep.finish):
        finish(sweep)
        sweep.stop()
        finished.set()

    monkeypatch.setattr(Backlog, "screen_next", slowly)
    monkeypatch.setattr(Sweep, "finish", finish)
    (rig := Bench(smear, hand)).free_running = True
    page, station = open_pages(rig)
    expect(page.get_by_label("The microscope")).to_be_checked()
    tap(page, "Start")
    assert swept.wait(60)
    expect(page.locator(".urgent #advice")).to_have_text(advice.SLOW_DOWN)
    expect(page.locator("#waiting")).to_have_text(re.compile(r"\d fields waiting"))
    with page.expect_response(re.compile("map.png.*whole")):
        page.get_by_role("button", name="Show the whole slide").tap()
    assert page.locator(".live-map canvas").evaluate(HAS_RED, map_picture.COVERED[0])
    assert page.evaluate("tones")[0] > 1000
    page.locator("#tone").tap()
    tap(page, "Pause")
    expect_phase(page, "paused")
    expect(page.get_by_role("button", name="Show nearby")).to_be_visible()
    expect(page.locator("#tone")).to_have_attribute("aria-pressed", "false")
    assert_accessible(page)

    tap(page, "Finish")
    tap(page, "Yes, finish")
    expect(page.get_by_role("status")).to_contain_text("Take slide A off")
    expect(page.locator("[name=slide]")).to_be_focused()
    tap(page, "Worklist")
    expect(page.locator(".slides a")).to_contain_text("The disk is full.")
    page.get_by_text("Screening has stopped").tap()
    expect_phase(page, "finishing")
    expect(page.get_by_role("alert")).to_have_text("The disk is full.")
    mended.set()
    tap(page, "Try again")
    page.wait_for_url("**/slides/1*")
    assert (station.review.slide(1).finished, station.scanning.waiting(1)) == (True, 0)


def test_a_motorised_scan_is_stopped_survives_a_fault_and_leads_on(open_pages, smear, monkeypatch):
    monkeypatch.setattr(rows, "MARGIN_UM", 20)
    monkeypatch.setattr(covering, "SURVEY_UM", 320)
    monkeypatch.setattr(focal_planes, "CELLS", 1)
    stage, slide = SimulatedStage(Limits(420, 400, 100), (35, 20, 5)), smear[:, :900]
    mounting = Mounting(stage, (complex(900, 864) * UM_PER_PX - VIEW_UM) / 2)
    is_slow, move_to = threading.Event(), stage.move_to

    def move(position):
        """Once a field is stored, a move lasts until it is stopped."""
        if not is_slow.is_set() and station.review.slide(1).cell_count:
            is_slow.set()
            stage._stopped.wait(60)
        move_to(position)

    stage.move_to = move
    page, station = open_pages(Bench(slide, lambda: mounting.poses(UM_PER_PX), stage))
    page.get_by_label("Motorised stage").check()
    tap(page, "Stage")
    tap(page, "Back")
    tap(page, "Start")
    assert is_slow.wait(60)
    expect(page.get_by_role("button", name="Show nearby")).to_be_visible()
    tap(page, "Finish")
    expect(page.locator("#finish")).to_contain_text("the rest of the smear will not be scanned")
    expect(page.locator("#finish .stop")).to_be_visible()
    tap(page, "Not yet")
    stop = page.locator(".orders .stop").bounding_box()
    page.locator(".orders .stop").hover()
    page.mouse.down()
    assert stage._stopped.wait(60)
    page.mouse.up()
    expect_phase(page, "paused")
    assert page.get_by_role("button", name="Stopped").bounding_box() == stop
    assert_accessible(page)

    stage.plugged_in = False
    tap(page, "Resume")
    expect(page.get_by_role("alert").first).to_contain_text("not answering: plug it in")
    tap(page, "Stage")
    stage.plugged_in = True
    tap(page, "Back")
    tap(page, "Resume with the motor")
    page.wait_for_url("**/slides/1*")
    assert station.review.slide(1).finished
    tap(page, "Scan")
    expect(page.get_by_label("Motorised stage")).to_be_checked()


def test_a_stage_with_no_middle_is_set_first_and_the_form_is_kept(visit, monkeypatch):
    monkeypatch.setattr(MotorisedStage, "has_middle", False)
    visitor = visit()
    assert visitor.post("/scan", **ON_RIG | {"source": "motor"}).location == "/stage"
    page = visitor.get("/scan").text
    kept = ('name="slide" value="A"', 'value="motor" checked', 'value="liquid-based" checked')
    assert all(text in page for text in (*kept, "no middle"))
    assert visitor.post("/scan", **ON_RIG).location == "/scan/1"
    assert visitor.post("/scan/1/resume", source="motor").location == "/stage?slide=1"


def test_the_map_tells_what_was_missed_from_a_gap_without_colour(visit, monkeypatch):
    kinds = (map_picture.COVERED, map_picture.MISSED, map_picture.GAP)
    bands = np.array(kinds, np.uint8).repeat(24, 0)[:, None].repeat(72, 1)
    monkeypatch.setattr(Sweep, "map_picture", lambda *_: bands.copy())
    (visitor := visit()).post("/scan", **ON_RIG)
    drawn = np.array(Image.open(io.BytesIO(visitor.get("/scan/1/map.png").data)))
    assert (drawn != bands).any(2).reshape(3, -1).mean(1) == pytest.approx([0, 1 / 6, 5 / 18])
    assert visitor.get("/scan/1/map.png?width=-1").status_code == 400
    visitor.post("/scan/1/aside")
    assert visitor.get("/scan/1/map.png").status_code == 204


@pytest.mark.parametrize("attached", [0, 1])
def test_a_usb_camera_that_is_not_chosen_leads_to_calibrate(visit, monkeypatch, attached):
    eyepiece = AttachedCamera(key="usb-1", name="Eyepiece", usb=True)
    monkeypatch.setattr(CameraRig, "attached", lambda _: [eyepiece] * attached)
    assert visit(rig=CameraRig()).get("/scan").text.count('href="/calibrate"') == attached


def test_a_slide_put_aside_is_still_being_screened_by_this_program(visit, monkeypatch):
    begun, go_on, screen_next = threading.Event(), threading.Event(), Backlog.screen_next

    def slowly(backlog, screener):
        if threading.current_thread().name != "catching up":
            raise StoreError("The disk is full.")
        begun.set()
        go_on.wait(60)
        return screen_next(backlog, screener)

    monkeypatch.setattr(Backlog, "screen_next", slowly)
    (visitor := visit()).post("/scan", **ON_RIG)
    assert begun.wait(60)
    status, lists = visitor.get("/scan/1/status").json, [*map(visitor.get, ("/", "/scan"))]
    go_on.set()
    assert (status["phase"], status["waiting"]) == ("aside", "1 field waiting")
    assert all("Still being screened: 1 field" in page.text for page in lists)
