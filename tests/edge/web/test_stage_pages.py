"""The pages of the motorised stage, over a stand-in for GRBL."""

import threading
from dataclasses import astuple

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from edge.capture.practice import PracticeRig
from edge.capture.stages import boards
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits, Position
from edge.station.station import Station
from tests.support.browser import tap

pytest.importorskip("termios", reason="needs pseudo-terminals")
from tests.support.firmware.boards import BOARDS


class WithoutItsOwnStage(PracticeRig):
    own_stage = property(lambda _: None, lambda *_: None)


@pytest.fixture
def board(tmp_path, monkeypatch):
    (by_id := tmp_path / "serial/by-id").mkdir(parents=True)
    monkeypatch.setattr(boards, "DEVICES", tmp_path)
    monkeypatch.setattr(boards, "comports", list)
    with BOARDS["grbl"](by_id / "usb-Uno") as board:
        yield board


@pytest.fixture
def visitor(visit, board):
    return visit(rig=WithoutItsOwnStage(0))


def test_only_a_port_that_is_listed_and_chosen_is_spoken_to(visitor, board, tmp_path):
    assert "usb-Uno" in visitor.get("/stage", follow_redirects=True).text
    assert visitor.post("/stage/set-up?look=again", kind="grbl", port=board.port).status_code == 200
    with BOARDS["grbl"](tmp_path / "unlisted") as unlisted:
        assert visitor.post("/stage/set-up", kind="grbl", port=unlisted.port).status_code == 400
        assert (board.restarts, board.heard, unlisted.restarts, unlisted.heard) == (0, [], 0, [])


@pytest.mark.parametrize(
    ("field", "typed", "complaint"),
    [
        ("limit_x", "wide", "from 0.5 to 60 mm"),
        ("limit_z", "9000", "from 20 to 2000 µm"),
        ("step_y", "2,5", "all three axes"),
        ("baud", "inf", "baud rate from"),
    ],
)
def test_a_bad_number_comes_back_with_what_to_type(visitor, board, field, typed, complaint):
    answer = visitor.post("/stage/set-up", kind="grbl", port=board.port, **{field: typed})
    assert (answer.status_code, complaint in answer.text) == (400, True)
    assert f'name="{field}" value="{typed}"' in answer.text
    assert not Station().stage.configured


def test_a_forgotten_stage_comes_back_filled_in(visitor, board):
    visitor.post("/stage/set-up", kind="grbl", port=board.port, limit_x="24,5")
    assert Station().stage.settings.limits == Limits(24_500, 11_000, 200)
    form = visitor.post("/stage/forget", follow=True).text
    assert not Station().stage.configured
    assert 'name="limit_x" value="24.5"' in form
    assert f'value="{board.port}" selected' in form


def test_damaged_settings_lead_to_the_form(visitor, board, data_folder):
    visitor.post("/stage/set-up", kind="grbl", port=board.port)
    (data_folder / "stage/settings.json").write_text("{")
    assert "set the stage up again" in visitor.get("/stage", follow_redirects=True).text


def test_the_practice_rigs_stage_moves_and_has_no_settings(visit):
    (rig := PracticeRig(0)).own_stage = own = SimulatedStage(Limits(500, 500, 20))
    visitor = visit(rig=rig)
    assert "Settings" not in visitor.get("/stage/set-up", follow_redirects=True).text
    assert "X 0.10 mm" in visitor.post("/stage/nudge", x="100").json["place"]
    assert visitor.post("/stage/nudge", z="far").json["failed"]
    assert visitor.client.post("/stage/nudge", data={"x": "100"}).status_code == 403
    assert own.true_position == Position(100)


@pytest.fixture
def address(visitor):
    """In this process, where the list of ports is the test's own."""
    server = make_server("127.0.0.1", 0, visitor.client.application, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()


def test_a_stage_is_set_up_moved_and_stopped_on_the_touch_screen(address, board, new_page):
    page = new_page()
    page.goto(f"{address}/stage")
    page.check("[value=grbl]")
    page.select_option("[name=port]", label="usb-Uno")
    with page.expect_navigation():
        tap(page, "Connect")
    for control in page.locator(".jogging button, .jogging a").all():
        expect(control).to_be_in_viewport(ratio=1)
    tap(page, "The middle is here")
    expect(page.locator("#said")).to_have_text("The middle is set.")
    tap(page, "Focus \N{MINUS SIGN}")
    expect(page.locator("#place")).to_contain_text("focus -10.0 µm")
    page.get_by_label("Coarse").check()
    half_made = threading.Event()
    board.midway(half_made.set, then_s=600)
    tap(page, "X +")
    tap(page, "Y +")
    assert half_made.wait(60)
    tap(page, "Stop")
    expect(page.locator("#said")).to_have_text("The stage was stopped.")
    assert not board.moving
    assert astuple(board.true_position) == pytest.approx((500, 0, -10), abs=5)
    tap(page, "The middle is here")
    tap(page, "Keep it")
    tap(page, "Go to middle")
    expect(page.locator("#place")).to_contain_text("X 0.00 mm, Y 0.00 mm, focus 0.0 µm")
    assert astuple(board.true_position) == pytest.approx((0, 0, 0))
    tap(page, "Clear middle")
    tap(page, "Go on")
    expect(page.locator("#place")).to_contain_text("No middle yet")
    board.unplug()
    tap(page, "X +")
    expect(page.locator("#said")).to_contain_text("Nothing is plugged in")
    page.close()
