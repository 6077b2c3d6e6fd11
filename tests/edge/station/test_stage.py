"""The station's stage and `edge-screen stage`, over stand-ins for the firmware."""

import math
import shutil
import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pytest

from edge.base.errors import CallError, OutOfReachError, StageError, StageStoppedError, StoreError
from edge.capture.practice import PracticeRig
from edge.capture.stages import line
from edge.capture.stages.settings import Kind
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits, Position
from edge.station.station import Station
from edge.store import stage_files
from edge.upkeep.doctor.finding import Level
from edge.upkeep.doctor.stage import check_stage
from tests.support.stores import ROOT

pytest.importorskip("termios", reason="needs pseudo-terminals")
from tests.support.firmware.boards import BOARDS, set_up


@pytest.fixture
def board(request, tmp_path):
    with BOARDS[getattr(request, "param", "grbl")](tmp_path / "port") as board:
        yield board


@pytest.fixture
def stage(board):
    set_up(station := Station(), board)
    return station.stage


def using(*names):
    return pytest.mark.parametrize("board", names, indirect=True)


def true_um(board):
    return astuple(board.true_position)


def test_with_no_stage_nothing_is_loaded_or_made(data_folder):
    program = (
        "import sys; from edge.station.station import Station; stage = Station().stage;"
        " stage.stop(); print(stage.configured, stage.in_use, 'serial' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert ran.stdout == "False False False\n"
    assert not data_folder.exists()
    with pytest.raises(CallError, match="No motorised stage"):
        Station().stage.nudge(1)


def test_before_there_is_a_middle_it_can_only_be_nudged_and_only_a_little(board):
    (stage := Station().stage).configure(Kind.GRBL, board.port)
    with pytest.raises(CallError, match="no middle"), stage.opened():
        pass
    for way in ((1001, 0, 0), (0, 0, -51), (0, math.nan, 0)):
        with pytest.raises(CallError, match="One move may be"):
            stage.nudge(*way)
    assert board.moves == 0
    stage.nudge(1000, 0, -50)
    stage.nudge(0, 0.1, 0)
    assert not stage.has_middle
    stage.set_middle()
    stage.nudge(-500, 100, 10)
    stage.go_to_middle()
    assert true_um(board) == pytest.approx((1000, 3.125, -50))


def test_nudges_keep_to_the_limits_until_the_middle_is_cleared(stage, board):
    stage.configure(Kind.GRBL, board.port, Limits(500, 500, 20))
    with pytest.raises(OutOfReachError):
        stage.nudge(dz=25)
    stage.clear_middle()
    stage.nudge(dz=25)
    assert true_um(board) == pytest.approx((0, 0, 25))


@using("grbl-locked", "marlin")
def test_rounding_does_not_add_up_over_many_openings(stage, board):
    for _ in range(8):
        Station().stage.nudge(13.1, 0, 0.7)
    stage.go_to_middle()
    assert true_um(board) == pytest.approx((0, 0, 0))


def test_one_job_holds_it_and_any_station_can_stop_that_job(stage, board, data_folder):
    other = Station().stage
    for stopper in (stage, other):
        with stage.opened() as held:
            with pytest.raises(CallError, match="in use"):
                stopper.forget()
            assert check_stage(data_folder).level is Level.SKIPPED
            board.midway(stopper.stop, then_s=60)
            with pytest.raises(StageStoppedError):
                held.move_to(Position(5000, 0, 0))
            assert not board.moving
            other.stop()
    other.stop()
    other.go_to_middle()
    assert true_um(board) == pytest.approx((0, 0, 0))


def test_a_stop_just_before_a_job_opens_the_stage_is_not_lost():
    class Slow(SimulatedStage):
        def open(self):
            station.stage.stop()
            super().open()

    (rig := PracticeRig(0)).own_stage = Slow(Limits(500, 500, 20))
    station = Station(rig=rig)
    with pytest.raises(StageStoppedError):
        station.stage.nudge(5)


def test_ctrl_c_stops_the_motors_and_keeps_the_count(stage, board, monkeypatch):
    pressed = []

    def take_stop(_files):
        if pressed and pressed.pop():
            raise KeyboardInterrupt

    monkeypatch.setattr(stage_files.StageFiles, "take_stop", take_stop)
    board.midway(lambda: pressed.append(True), then_s=60)
    with pytest.raises(KeyboardInterrupt):
        stage.nudge(800)
    assert not board.moving
    assert astuple(stage.whereabouts().position) == pytest.approx(true_um(board))


@using("sangaboard-1", "grbl", "marlin")
def test_after_a_power_cut_in_a_move_the_limits_still_hold(stage, board, data_folder, tmp_path):
    def cut_the_power():
        shutil.copytree(data_folder / "stage", tmp_path / "after" / "stage")
        board.unplug()

    with stage.opened() as held:
        held.move_to(Position(1500, -900, 22))
        board.midway(cut_the_power)
        with pytest.raises(StageError):
            held.move_to(Position(4000, 0, 60))
    board.plug_in()
    with Station(tmp_path / "after").stage.opened() as held:
        assert (abs(np.subtract(astuple(held.position), true_um(board))) <= (500, 500, 5)).all()
        held.move_to(Position(1500, 0, held.limits.z))
    assert 190 <= board.true_position.z <= 200 + board.um_per_step[2]


def test_it_does_not_move_if_its_count_cannot_be_written(stage, board, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(stage_files, "write_atomically", full)
    with pytest.raises(StoreError, match="No space"):
        stage.nudge(100)
    assert board.moves == 0


def test_a_true_step_size_takes_the_place_of_the_firmwares_and_clears_the_middle(stage, board):
    stage.configure(Kind.GRBL, board.port, um_per_step=Position(5, 3.125, 0.078125))
    assert not stage.has_middle
    stage.nudge(100, 100, 10)
    assert true_um(board) == pytest.approx((50, 100, 20))


def test_a_board_that_does_not_answer_changes_nothing(stage, board, tmp_path, monkeypatch):
    before = stage.settings
    monkeypatch.setattr(line, "ANSWER_S", 0.02)
    (notes := tmp_path / "notes").write_text("mine")
    for kind, port, complaint in (
        (Kind.MARLIN, board.port, "No Marlin board answers"),
        (Kind.SANGABOARD, board.port, "No Sangaboard"),
        (Kind.GRBL, tmp_path / "nothing", "Nothing is plugged in"),
        (Kind.GRBL, notes, "cannot be used as a serial port"),
    ):
        with pytest.raises(StageError, match=complaint):
            stage.configure(kind, str(port))
    assert (stage.settings, stage.has_middle, board.moves) == (before, True, 0)
    assert notes.read_text() == "mine"


def test_the_practice_rig_never_touches_the_real_stage(stage, board, data_folder):
    (rig := PracticeRig(0)).own_stage = own = SimulatedStage(Limits(500, 500, 20))
    practice, count = Station(rig=rig).stage, (data_folder / "stage/count.json").read_bytes()
    with stage.opened():
        practice.nudge(100)
        practice.set_middle()
        with practice.opened() as held:
            assert (held, held.position, own.true_position) == (own, Position(), Position(100))
    with pytest.raises(CallError, match="simulated"):
        practice.forget()
    assert (board.moves, (data_folder / "stage/count.json").read_bytes()) == (0, count)


@using("sangaboard-0.5")
def test_doctor_looks_at_a_stage_only_if_one_is_set_up(board, monkeypatch):
    for slow in ("microscope.check_camera", "models.check_bundle", "models.check_xnnpack"):
        monkeypatch.setattr(f"edge.upkeep.doctor.{slow}", lambda *_: None)
    station = Station()
    assert "stage" not in dict(station.upkeep.doctor())
    station.stage.configure(Kind.SANGABOARD, board.port)
    found = dict(station.upkeep.doctor())["stage"]
    assert (found.level, "v0.5.1 answers" in found.detail) == (Level.WARNING, True)
    assert "version 1" in found.remedy
    assert "no middle" in found.remedy
    board.unplug()
    found = dict(station.upkeep.doctor())["stage"]
    assert (found.level, "Nothing is plugged in" in found.remedy) == (Level.FAILED, True)


def test_the_command_sets_a_stage_up_moves_it_and_forgets_it(edge_screen, board, data_folder):
    assert edge_screen("stage", "move", "--x", 5).status == 2
    refused = edge_screen("stage", "set-up", "grbl", board.port, "--focus-um", 0)
    assert (refused.status, "from 20 to 2000 µm" in refused.err, board.heard) == (2, True, [])
    assert "Not set" in edge_screen("stage", "set-up", "GRBL", board.port, "--focus-um", 30).out
    edge_screen("stage", "set-middle")
    assert check_stage(data_folder).level is Level.OK
    assert "X -250, Y 0, Z 20 µm" in edge_screen("stage", "move", "--x", -250, "--z", 20).out
    assert "past the stage's limits" in edge_screen("stage", "move", "--z", 20).err
    edge_screen("stage", "set-up", "grbl", board.port, "--across-mm", 24, 10.5)
    shown = edge_screen("stage").out
    assert "X ±24 mm, Y ±10.5 mm, Z ±30 µm" in shown
    assert "X -250" in shown
    assert edge_screen("stage", "move").status == 2
    edge_screen("stage", "move", "--to-middle")
    assert true_um(board) == pytest.approx((0, 0, 0))
    assert "Nothing is using" in edge_screen("stage", "stop").out
    assert board.port in edge_screen("stage", "forget").out
    assert not Station().stage.configured


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"kind": "grbl", "origin": [1]}', b"\xff"])
def test_damaged_files_move_nothing_and_can_be_replaced(
    stage, board, edge_screen, data_folder, damage
):
    (data_folder / "stage/count.json").write_bytes(damage)
    assert "no middle" in edge_screen("stage", "move", "--to-middle").err
    (data_folder / "stage/settings.json").write_bytes(damage)
    assert "set the stage up again" in edge_screen("stage", "move", "--x", 5).err
    assert edge_screen("stage", "set-up", "grbl", board.port).status == 0
    assert board.moves == 0
