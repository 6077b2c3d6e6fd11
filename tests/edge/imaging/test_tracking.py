import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.capture.simulator import Fault, Pose, SimulatedRig
from edge.imaging.registration.tracking import Tracker
from edge.imaging.skew import Skew
from edge.imaging.synthetic import UM_PER_PX, draw_smear
from edge.imaging.views import Views

SIZE = (600, 480)


@pytest.fixture(scope="module")
def rig():
    return SimulatedRig(draw_smear(1600, 1200, seed=2).pixels, UM_PER_PX, [], SIZE)


def steps(rig, poses):
    tracker = Tracker()
    return [tracker.follow(Views(rig.photograph(pose), UM_PER_PX).grey, 0.5) for pose in poses]


@settings(max_examples=25)
@given(st.integers(-240, 240), st.integers(-180, 180), st.sampled_from([0, 1, 3]))
def test_a_move_is_measured_in_focus_or_out(rig, x, y, blur_um):
    _, step = steps(rig, [Pose(500, 350), Pose(500 + x, 350 + y, blur_um=blur_um)])
    assert step.moved == pytest.approx(complex(x, y) * UM_PER_PX, abs=1.5)


def test_a_creeping_stage_does_not_drift(rig):
    _, *found = steps(rig, [Pose(300 + x, 350) for x in range(61)])
    assert sum(step.moved for step in found) == pytest.approx(60 * UM_PER_PX, abs=0.5)


def test_a_jump_and_bare_glass_are_not_taken_for_moves(rig):
    found = steps(rig, [Pose(0, 0), Pose(900, 600), Pose(0, 0, Fault.NO_SLIDE), Pose(900, 600)])
    assert [(step.moved, step.bare) for step in found[1:]] == [(None, n == 1) for n in range(3)]


@pytest.mark.parametrize("velocity", [900, -900, 700j, -500 - 500j])
def test_a_rolling_shutters_skew_is_undone(rig, velocity):
    height_um = SIZE[1] * UM_PER_PX
    skew = Skew.of(velocity, rig.readout_s, height_um)
    taken = rig._view(Pose(500, 350, speed=velocity / UM_PER_PX))
    upright, corner = skew.undone(taken), 500 + 350j + skew.corner(height_um) / UM_PER_PX
    true = rig._part(round(corner.real), round(corner.imag), *upright.shape[1::-1]).astype(int)
    assert (
        np.abs(upright - true).mean()
        < np.abs(taken - rig._view(Pose(500, 350)).astype(int)).mean() / 4
    )
