"""Find on the glass, through the station and its page, on the practice rig."""

import threading
import time

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from edge.base.errors import CallError
from edge.base.locks import camera_lock
from edge.capture.practice import STAGE_BACKLASH_UM, STAGE_LIMITS
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Position
from edge.scanning.finding.guidance import Step
from edge.station import finding, live_search
from edge.station.correcting import Grounds
from edge.station.finding import SearchEndedError
from edge.web.app import create_app
from edge.web.settings import Settings
from tests.support.browser import PATIENCE_MS, tap
from tests.support.glass import SLIDE, cells_from_left, swept_station
from tests.support.pages import Visitor


def until(holds):
    ends = time.monotonic() + PATIENCE_MS / 1000
    while not (found := holds()):
        assert time.monotonic() < ends
        time.sleep(0.01)
    return found


def shows(station, token, step):
    until(lambda: station.finding.look(token).guidance.step is step)


@pytest.fixture
def station(data_folder, tmp_path_factory):
    with swept_station(data_folder, tmp_path_factory) as station:
        yield station


@pytest.fixture
def cells(station):
    return [cell.id for cell, _ in cells_from_left(station)]


@pytest.fixture
def app(station):
    return create_app(Settings(station.data_folder), station)


def test_the_next_cell_goes_on_with_the_same_search_and_the_older_page_is_told(station, cells):
    first = station.finding.start(cells[-1])
    shows(station, first, Step.LEADING)
    search = station.finding._started.search
    second = station.finding.start(cells[-2])
    assert station.finding._started.search is search
    for stale in (station.finding.look, station.finding.drive):
        with pytest.raises(SearchEndedError):
            stale(first)
    shows(station, second, Step.LEADING)
    assert station.microscope.rig.own_stage.true_position == Position()


def test_it_gives_way_to_a_scan_and_never_takes_the_camera_from_one(station, cells):
    token = station.finding.start(cells[0])
    station.scanning.start_sweep("next")
    with pytest.raises(SearchEndedError, match="something else"):
        station.finding.look(token)
    with pytest.raises(CallError, match="being scanned"):
        station.finding.start(cells[0])


def test_unwatched_it_lets_go_of_the_camera_and_later_of_the_map(station, cells, monkeypatch):
    monkeypatch.setattr(live_search, "UNWATCHED_FOR_S", 0)
    station.finding.start(cells[0])
    search = station.finding._started.search
    until(lambda: not any(thread.is_alive() for thread in search._threads))
    with camera_lock(station.data_folder):
        assert "nobody was watching" in search.ended
    monkeypatch.setattr(finding, "MAP_KEPT_S", 0.5)
    station.finding.start(cells[1])
    started = station.finding._started
    assert started is None or started.search.map is search.map
    until(lambda: station.finding._started is None)


def test_a_correction_ends_the_search_and_its_map_is_not_used_again(station, cells):
    token = station.finding.start(cells[-1])
    before = station.finding._started.search.map
    station.correcting.withdraw(SLIDE, [0], Grounds("Another slide's"))
    with pytest.raises(SearchEndedError, match="changed"):
        station.finding.look(token)
    station.finding.start(cells[-1])
    assert station.finding._started.search.map is not before


@pytest.mark.parametrize("how", ["stop", "next cell", "unwatched", "cable"])
def test_a_drive_ends_in_the_middle_of_a_move(station, cells, monkeypatch, how):
    stage = SimulatedStage(STAGE_LIMITS, STAGE_BACKLASH_UM, speed_um_s=1)
    station.microscope.rig.own_stage = stage
    station.finding.drive(token := station.finding.start(cells[-1]))
    until(lambda: station.finding.look(token) and stage.position != Position())
    if how == "stop":
        station.finding.stop()
    elif how == "next cell":
        token = station.finding.start(cells[0])
    elif how == "unwatched":
        monkeypatch.setattr(live_search, "UNWATCHED_DRIVE_S", 0)
    else:
        stage.plugged_in = False
    until(lambda: not station.finding.look(token).is_driving)
    assert ("plug it in" if how == "cable" else "stopped") in station.finding.look(token).notice
    assert not station.stage.in_use


def test_opening_the_page_switches_nothing_on_and_bad_requests_get_a_sentence(app, station, cells):
    visitor = Visitor(app, "127.0.0.1")
    assert visitor.get(f"/cells/{cells[0]}/glass").status_code == 200
    assert station.finding._started is None
    assert visitor.get("/cells/99999/glass").status_code == 404
    assert "No objective is called" in visitor.post(f"/cells/{cells[0]}/glass", objective="x").text
    assert visitor.post("/glass/look", token="é").status_code == 409
    spot = f"/cells/{station.review.field_ids(SLIDE)[0]}-400-300/glass"
    assert "Missed cell" in visitor.get(spot).text
    assert visitor.post(spot).json["token"]
    assert visitor.post("/glass/practice/push", x="nan", y="0").status_code == 400
    station.calibrating.remove("simulated")
    assert "No objective is calibrated" in visitor.post(spot).text


def test_a_cell_is_found_by_hand_and_then_by_motor_on_the_touch_screen(
    app, station, cells, new_page
):
    version = station.review.version(SLIDE)
    station.microscope.rig._frame_interval_s = 0.04  # Or the live view would starve the browser.
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    page = new_page()
    page.goto(f"http://127.0.0.1:{server.server_port}/cells/{cells[-1]}/glass")
    expect(page.locator("#arrow")).to_be_visible()
    expect(page.locator("#distance")).to_contain_text("µm")
    for control in page.locator(".glass :is(button, select):visible").all():
        expect(control).to_be_in_viewport(ratio=1)
    box = page.locator("#live").bounding_box()
    page.touchscreen.tap(box["x"] + 0.9 * box["width"], box["y"] + box["height"] / 2)
    before = page.locator("#distance").inner_text()
    expect(page.locator("#distance")).not_to_have_text(before)
    tap(page, "End for end")
    expect(page.locator("#stored")).to_have_attribute("transform", "rotate(-180)")
    tap(page, "Drive there")
    expect(page.locator("#ring")).to_be_visible()
    tap(page, "Swap the slide")
    expect(page.locator("#ring")).to_be_hidden()
    station.microscope.require_camera()
    expect(page.get_by_role("button", name="Look again")).to_be_visible()
    assert station.review.version(SLIDE) == version
    page.close()
    server.shutdown()
