import cmath
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import FieldPosition, Overlap, lay_out, move_of, overlap_of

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
