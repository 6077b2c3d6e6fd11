import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.base.faults import FrameFault
from edge.capture.stages.simulated import SimulatedStage
from edge.capture.stages.stage import Limits
from edge.scanning.motor.carriage import Carriage
from edge.scanning.motor.focusing import FocalSurface, best_focus
from edge.scanning.motor.measuring import Axes
from edge.scanning.motor.rows import Rows

places = st.complex_numbers(max_magnitude=3000)


@given(st.lists(st.tuples(places, st.floats(-300, 300), st.booleans()), min_size=1), st.booleans())
def test_the_slide_arrives_in_spite_of_backlash_and_within_the_limits(moves, measured):
    backlash = [40.0, 25.0, 6.0]
    carriage = Carriage(stage := SimulatedStage(Limits(2000, 1500, 100), backlash))
    stage.open()
    carriage.backlash_um = backlash if measured else [None] * 3
    for at, z, afresh in moves:
        if afresh:
            carriage.run_up_next()
        carriage.go(at, z)
        true, wanted = (
            stage.true_position,
            np.clip([at.real, at.imag, z], -carriage.reach, carriage.reach),
        )
        assert np.add([true.x, true.y, true.z], np.divide(backlash, 2)) == pytest.approx(
            wanted, abs=1e-6
        )


@given(st.floats(-90, 90), st.floats(-90, 90))
def test_the_focus_is_found_from_anywhere_and_never_sought_past_the_limit(true, start):
    def detail_at(z):
        assert abs(z) <= 100
        return 1 / math.hypot(4, z - true)

    assert best_focus(detail_at, start, 2, 2, 100) == pytest.approx(true, abs=0.4)


@pytest.mark.parametrize("detail_at", [lambda z: 5 + math.sin(z) / 100, lambda z: 200 + z])
def test_no_focus_is_made_up_where_there_is_no_peak(detail_at):
    assert best_focus(detail_at, 0, 2, 2, 100) is None


def test_a_tilt_is_followed_past_the_last_place_focused():
    surface = FocalSurface()
    assert surface.height(0, 7) == 7
    for at in (0, 500, 1000, 500j, 500 + 500j):
        surface.add(at, at.real / 100 - at.imag / 200)
    assert surface.height(1400 + 300j, 0) == pytest.approx(12.5, abs=0.5)


@given(places, st.floats(0, 6.3), st.sampled_from([1j, -1.1j]))
def test_axes_go_both_ways(at, angle, second):
    axes = Axes(x := 1.2 * complex(math.cos(angle), math.sin(angle)), x * second + 0.05)
    assert axes.to_stage(axes.to_view(at)) == pytest.approx(at, abs=1e-6)


@given(st.lists(st.sampled_from([1, -1, 1j, -1j, 2, 2j]), max_size=40))
def test_rows_spread_over_a_smear_of_any_shape_and_take_no_field_twice(steps):
    smear = {(round(at.real), round(at.imag)) for at in np.cumsum([0j, *steps])}
    rows, taken = Rows(300 + 300j, 250 + 250j, lambda _: True), []
    rows.want(0, 1)
    while tile := rows.next():
        taken.append(tile)
        rows.note(tile, None if tile in smear else FrameFault.BLANK)
    assert smear <= {*taken}
    assert len(taken) == len({*taken}) <= 25 * len(smear)
    assert 0.0625 * len(smear) < rows.smear_mm2() <= 0.09 * len(smear)


def test_what_is_obscured_is_a_gap_within_the_smear_or_at_its_edge():
    rows = Rows(300 + 300j, 250 + 250j, lambda _: True)
    for column, sign in enumerate(".xxx.x x"):
        rows.note((column, 0), {".": None, "x": FrameFault.OBSCURED, " ": FrameFault.BLANK}[sign])
    assert [column for column in range(8) if rows.is_gap((column, 0))] == [1, 2, 3, 5]
