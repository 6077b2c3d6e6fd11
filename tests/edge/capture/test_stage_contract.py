"""What every stage does. The real drivers talk to stand-ins for their firmware."""

import math
import time
from dataclasses import astuple
from types import SimpleNamespace

import numpy as np
import pytest

from edge.base.errors import OutOfReachError, StageError, StageStoppedError
from edge.capture.stages import line, marlin
from edge.capture.stages.serial_stage import SerialStage
from edge.capture.stages.settings import Kind, StageSettings
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits, Position
from edge.store.stage_files import StageFiles

pytest.importorskip("termios", reason="needs pseudo-terminals")
from tests.support.firmware.boards import BOARDS

LIMITS = Limits(3000, 2500, 100)
THERE = Position(-130.3, 90.7, -8.4)
BOARD_NAMES = list(BOARDS)
only_boards = pytest.mark.parametrize("rig", BOARD_NAMES, indirect=True)


def only(*names):
    return pytest.mark.parametrize("rig", names, indirect=True)


class Simulated(SimulatedStage):
    """With the handles that a stand-in has."""

    um_per_step, moving, _action = (0, 0, 0), False, None

    def midway(self, action, then_s=0):
        self._action, self._speed, self._start = action, 2000, self.true_position

    def unplug(self, powered=False):
        self.plugged_in = False

    def plug_in(self):
        self.plugged_in = True

    def _check(self):
        if self._action and self.true_position != self._start:
            action, self._action, self._speed = self._action, None, None
            action()
        super()._check()


@pytest.fixture(params=["simulated", *BOARD_NAMES])
def rig(request, tmp_path, data_folder):
    if request.param == "simulated":
        stage = Simulated(LIMITS)
        stage.open()
        yield SimpleNamespace(stage=stage, board=stage)
        return
    with BOARDS[request.param](tmp_path / "port") as board:
        settings = StageSettings(Kind(board.kind), board.port, LIMITS)
        (files := StageFiles(data_folder)).keep_settings(settings)
        rig = SimpleNamespace(stage=SerialStage(settings, files), board=board, files=files)
        rig.stage.open()
        rig.stage.set_middle()
        yield rig
        rig.stage.close()


@pytest.fixture
def impatient(rig, monkeypatch):
    """Gives a function that ends it."""
    with monkeypatch.context() as patch:
        patch.setattr(line, "ANSWER_S", 0.15)
        patch.setattr(marlin, "QUICK_STOP_S", 0.05)
        yield patch.undo


def error_um(rig, position):
    return abs(np.subtract(astuple(rig.board.true_position), astuple(position)))


def assert_at(rig, position, steps=0.5):
    assert (error_um(rig, position) <= np.multiply(rig.board.um_per_step, steps) + 0.01).all()


def assert_safe(rig):
    """Its count is right to within what it has taken off its limits, so that they still hold."""
    doubt = np.subtract(astuple(LIMITS), astuple(rig.stage.limits))
    assert (doubt <= (500, 500, 5)).all()
    assert (error_um(rig, rig.stage.position) <= doubt + rig.board.um_per_step + 1e-6).all()


def assert_recovers(rig):
    rig.stage.open()
    assert_safe(rig)
    rig.stage.move_to(THERE)
    assert_safe(rig)


def test_it_goes_where_it_is_sent_and_is_at_rest_there(rig):
    assert (rig.stage.position, rig.stage.limits) == (Position(), LIMITS)
    for place in (THERE, THERE, Position(260, -410, 31), Position()):
        rig.stage.move_to(place)
        assert not rig.board.moving
        assert rig.stage.position == place
        assert_at(rig, place)


def test_moves_smaller_than_a_step_add_up_exactly(rig):
    for _ in range(15):
        x, y, z = astuple(rig.stage.position)
        rig.stage.move_to(Position(x + 4.93, y - 0.031, z + 0.37))
        assert_at(rig, rig.stage.position)
    assert_at(rig, Position(15 * 4.93, 15 * -0.031, 15 * 0.37))


@pytest.mark.parametrize("rig", ["simulated", "sangaboard-1", "grbl", "marlin"], indirect=True)
def test_it_reaches_its_limits_and_makes_none_of_a_move_past_them(rig):
    past = [(3001, 0, 0), (10, -2501, 0), (10, 10, 100.1), (math.nan, 0, 0), (0, 0, -math.inf)]
    for place in past:
        with pytest.raises(OutOfReachError):
            rig.stage.move_to(Position(*place))
    assert rig.board.true_position == rig.stage.position == Position()
    rig.stage.move_to(corner := Position(-3000, 2500, 100))
    assert_at(rig, corner)


def test_it_counts_on_after_closing_and_opening_moves_nothing(rig):
    rig.stage.move_to(THERE)
    was = rig.board.true_position
    rig.stage.close()
    rig.stage.close()
    with pytest.raises(StageError):
        rig.stage.move_to(Position())
    rig.stage.open()
    assert (rig.board.true_position, rig.stage.position, rig.stage.limits) == (was, THERE, LIMITS)
    rig.stage.move_to(Position())
    assert_at(rig, Position())


def test_stop_from_another_thread_ends_a_move_and_holds_until_it_is_opened_again(rig):
    deaf = getattr(rig.board, "version", "").startswith("v0")
    rig.board.midway(rig.stage.stop, then_s=0.05 if deaf else 60)
    with pytest.raises(StageStoppedError):
        rig.stage.move_to(Position(400, 0, 0))
    assert not rig.board.moving
    assert 0 < rig.board.true_position.x < (15 if deaf else 250)
    assert_at(rig, rig.stage.position, steps=1)
    with pytest.raises(StageStoppedError):
        rig.stage.move_to(Position())
    rig.stage.open()
    rig.stage.move_to(THERE)
    assert_at(rig, THERE)
    assert rig.stage.limits == LIMITS


@pytest.mark.parametrize("powered", [False, True])
def test_a_cable_pulled_in_a_move_is_an_error_and_it_counts_on_once_it_is_back(rig, powered):
    rig.stage.move_to(Position(20, 20, 2))
    rig.board.midway(lambda: rig.board.unplug(powered))
    with pytest.raises(StageError) as failure:
        rig.stage.move_to(Position(2900, -2000, 90))
    assert not isinstance(failure.value, StageStoppedError | OutOfReachError)
    with pytest.raises(StageError):
        rig.stage.open()
    rig.stage.close()
    rig.board.plug_in()
    assert_recovers(rig)


@only_boards
def test_a_board_that_forgets_its_count_while_closed_loses_nothing(rig):
    rig.stage.move_to(THERE)
    rig.stage.close()
    rig.board.unplug()
    rig.board.plug_in()
    rig.stage.open()
    rig.stage.move_to(Position())
    assert_at(rig, Position(), steps=0)
    assert rig.stage.limits == LIMITS


@only_boards
def test_a_board_that_restarts_in_a_move_is_noticed(rig):
    rig.board.midway(rig.board.restart)
    with pytest.raises(StageError, match="restarted"):
        rig.stage.move_to(Position(900, 0, 9))
    assert_recovers(rig)


@only_boards
def test_a_board_that_restarted_at_rest_is_not_moved(rig):
    rig.stage.move_to(THERE)
    rig.board.restart()
    while rig.board._boots_at:
        time.sleep(0.005)
    with pytest.raises(StageError, match="restarted"):
        rig.stage.move_to(Position(0, 0, 1))
    assert_at(rig, THERE)
    assert_recovers(rig)


@only("grbl", "marlin")
def test_a_restart_whose_banner_was_lost_does_not_send_it_to_the_old_numbers(rig):
    rig.stage.move_to(THERE)
    rig.board.power_on()
    with pytest.raises(StageError):
        rig.stage.move_to(Position(-150, 90, -8))
    assert_at(rig, THERE)
    rig.stage.open()
    assert_safe(rig)


@only("grbl", "marlin")
def test_an_alarm_is_an_error_that_opening_again_gets_over(rig, impatient):
    rig.board.midway(rig.board.alarm)
    with pytest.raises(StageError, match=r"alarm 1|halted"):
        rig.stage.move_to(Position(900, 0, 9))
    if rig.board.kind == "marlin":
        rig.board.restart()
        impatient()
    assert_recovers(rig)


@only("sangaboard-0.5", "sangaboard-1", "grbl", "marlin")
def test_silence_is_an_error_and_the_board_is_told_to_stop(rig, impatient):
    deaf = getattr(rig.board, "version", "").startswith("v0")
    rig.board.midway(lambda: setattr(rig.board, "silent", True), then_s=0 if deaf else 60)
    with pytest.raises(StageError, match="not answering"):
        rig.stage.move_to(Position(100, 0, 0))
    assert not rig.board.moving
    rig.board.silent = False
    impatient()
    assert_recovers(rig)


@only("sangaboard-1", "grbl", "marlin")
def test_a_move_that_never_ends_is_given_up_however_busy_the_board_says_it_is(rig, impatient):
    rig.board.midway(lambda: None, then_s=600)
    with pytest.raises(StageError):
        rig.stage.move_to(Position(0, 0, 5))
    assert not rig.board.moving


@only("sangaboard-1", "grbl", "marlin")
def test_a_slow_move_is_waited_for(rig, impatient):
    rig.board.pace = 1
    rig.stage.move_to(place := Position(20 if rig.board.kind == "sangaboard" else 600, 0, 0))
    assert_at(rig, place)


@only_boards
def test_garbage_between_the_answers_changes_nothing(rig):
    rig.board.noisy = True
    rig.stage.open()
    rig.stage.move_to(THERE)
    assert_at(rig, THERE)


@pytest.mark.parametrize(
    ("rig", "spoilt"),
    [("sangaboard-1", ("12", "92")), ("grbl", ("MPos:0", "MPos:7")), ("marlin", ("t X:-", "t X:"))],
    indirect=["rig"],
)
def test_a_spoilt_count_is_asked_for_again(rig, spoilt):
    rig.board.spoil_out = spoilt
    rig.stage.move_to(Position(0, 0, 5))
    assert rig.board.spoil_out is None
    assert_at(rig, Position(0, 0, 5))


@only("marlin")
def test_marlin_is_sent_a_spoilt_move_again(rig):
    rig.board.spoil_in = ("Z0.", "Z9.")
    rig.stage.move_to(Position(0, 0, 5))
    assert rig.board.spoil_in is None
    assert rig.board.farthest_um[2] == pytest.approx(5)


@only("grbl")
def test_grbl_is_stopped_when_noise_has_made_a_move_long(rig):
    rig.board.spoil_in, rig.board.pace = ("Z0.", "Z9."), 1
    with pytest.raises(StageError, match="not where it was sent"):
        rig.stage.move_to(Position(0, 0, 5))
    assert not rig.board.moving
    assert rig.board.true_position.z < 1000
    count = rig.files.count()
    assert error_um(rig, count.position)[2] <= count.doubt.z + 1


@only("marlin")
def test_marlin_takes_its_run_up_for_a_small_move_within_the_limits(rig):
    for z in (100, 99, 100, 98):
        rig.stage.move_to(Position(0, 0, z))
        assert_at(rig, Position(0, 0, z))
    assert rig.board.farthest_um[2] == pytest.approx(100)


@only("marlin")
def test_marlin_holds_its_motors_and_gets_its_soft_endstops_back(rig):
    rig.stage.close()
    assert (rig.board.idle_timeout_s, rig.board.soft_endstops) == (0, True)


@only("grbl", "marlin")
def test_a_move_that_the_firmware_refuses_is_an_error_that_costs_no_reach(rig):
    rig.board.needs_homing = True
    getattr(rig.board, "settings", {})[20] = 1
    with pytest.raises(StageError, match=r"soft limits|did not go"):
        rig.stage.move_to(Position(500, 0, 0))
    assert (rig.stage.position, rig.stage.limits) == (Position(), LIMITS)


@only("grbl")
def test_grbl_is_woken_from_a_hold_but_not_unlocked_on_a_limit_switch(rig):
    rig.board.state = "Hold:0"
    assert_recovers(rig)
    rig.board.state, rig.board.pins = "Alarm", "Z"
    with pytest.raises(StageError, match="limit switch is pressed"):
        rig.stage.open()
    assert rig.board.state == "Alarm"


@only("grbl")
def test_only_the_first_opening_restarts_the_board(rig):
    rig.stage.close()
    time.sleep(0.03)  # For the stand-in to see the port closed.
    rig.stage.open()
    assert rig.board.restarts == 1


@only("grbl")
def test_nobody_else_can_use_its_port(rig):
    with pytest.raises(StageError, match="Another program"):
        line.Line(rig.board.port, 115_200)
    rig.stage.move_to(THERE)
