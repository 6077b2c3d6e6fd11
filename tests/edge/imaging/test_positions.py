import cmath
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import (
    FieldPosition,
    Overlap,
    Tracked,
    lay_out,
    move_of,
    overlap_of,
)

moves = st.builds(
    Move,
    st.complex_numbers(max_magnitude=500),
    st.floats(-3.1, 3.1).map(lambda a: cmath.rect(1, a)),
)


@given(moves, st.floats(0.1, 2))
def test_a_move_survives_being_stored(move, um_per_px):
    again = move_of(overlap_of(0, move, um_per_px), um_per_px)
    assert (again.shift, again.turn) == pytest.approx((move.shift, move.turn), abs=2e-3)


@given(st.lists(st.tuples(moves, st.integers(0, 99)), max_size=8))
def test_fields_that_are_joined_lie_where_they_truly_are(steps):
    true, positions = [Move(0)], [FieldPosition()]
    for move, pick in steps:
        earlier = pick % len(true)
        true.append(move.then(true[earlier]))
        degrees = math.degrees(cmath.phase(move.turn))
        positions.append(
            FieldPosition((Overlap(earlier, move.shift.real, move.shift.imag, degrees),))
        )
    places = lay_out(positions)
    assert {place.part for place in places} == {0}
    assert [complex(p.x_um, p.y_um) for p in places] == pytest.approx(
        [m.shift for m in true], abs=0.02
    )


def test_a_later_field_joins_two_parts():
    apart = [FieldPosition(), FieldPosition()]
    between = FieldPosition((Overlap(0, 100, 0, 0), Overlap(1, -100, 5, 0)))
    assert [place.part for place in lay_out(apart)] == [0, 1]
    assert [(p.part, p.x_um, p.y_um) for p in lay_out([*apart, between])] == [
        (0, 0, 0),
        (0, 200, -5),
        (0, 100, 0),
    ]


def test_a_position_that_the_source_states_anchors_the_map():
    positions = [
        FieldPosition(),
        FieldPosition((), 900, 40),
        FieldPosition((Overlap(1, 50, 0, 0),)),
    ]
    assert [(p.part, p.x_um) for p in lay_out(positions)] == [(1, 0), (0, 900), (0, 950)]


def swept_grid(side, error_um, rng):
    """Rows that turn round. Returns the true corners, and overlaps that are a little off."""
    tiles = [(x if y % 2 == 0 else side - 1 - x, y) for y in range(side) for x in range(side)]
    true, positions = np.array([complex(250 * x, 180 * y) for x, y in tiles]), []
    for field, at in enumerate(true):
        near = np.flatnonzero(abs(true[:field] - at) < 260)
        apart = at - true[near] + error_um * (rng.normal(size=(len(near), 2)) @ [1, 1j])
        overlaps = (Overlap(int(n), d.real, d.imag, 0) for n, d in zip(near, apart, strict=True))
        positions.append(FieldPosition(tuple(overlaps), tracked=Tracked(1, at.real, at.imag)))
    return true, positions


def corners(places):
    return np.array([complex(place.x_um, place.y_um) for place in places])


def test_errors_between_neighbours_cancel_over_a_whole_smear():
    true, positions = swept_grid(40, 1, np.random.default_rng(0))
    errors = corners(lay_out(positions)) - true
    assert abs(errors - errors.mean()).max() < 5


def test_overlaps_outweigh_steps_that_were_missed():
    true, positions = swept_grid(6, 0, np.random.default_rng(0))
    slipped = [
        replace(p, tracked=Tracked(1, p.tracked.x_um + 150 * (n > 15), p.tracked.y_um, True))
        for n, p in enumerate(positions)
    ]
    assert corners(lay_out(slipped)) == pytest.approx(true, abs=0.5)


def test_the_turn_of_a_slide_put_back_is_found_from_all_its_overlaps():
    true, positions = swept_grid(8, 0, np.random.default_rng(0))
    turn = cmath.rect(1, math.radians(180.15))  # Each overlap alone takes this for 180.
    for n in range(32, 64):
        overlaps = []
        for each in positions[n].overlaps:
            apart = (true[n] - true[each.field]) / (turn if each.field >= 32 else 1)
            overlaps.append(Overlap(each.field, apart.real, apart.imag, 180 * (each.field < 32)))
        at = true[n] / turn
        positions[n] = FieldPosition(tuple(overlaps), tracked=Tracked(2, at.real, at.imag))
    places = lay_out(positions)
    assert corners(places) == pytest.approx(true, abs=0.5)
    assert places[-1].degrees == pytest.approx(-179.85, abs=0.03)


def test_tracking_joins_fields_and_gaps_that_share_nothing_to_see():
    fields = [FieldPosition(tracked=Tracked(run, x, 5)) for run, x in [(1, 100), (1, 400), (2, 0)]]
    gaps = [FieldPosition(tracked=Tracked(1, 650, 25)), FieldPosition()]
    found = [(place.part, place.x_um, place.y_um) for place in lay_out(fields, gaps)]
    assert found == [(0, 0, 0), (0, 300, 0), (1, 0, 0), (0, 550, 20), (2, 0, 0)]
