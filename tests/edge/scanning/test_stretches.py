import cmath

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.scanning.live.stretches import MAX_HELD, Passing, Rectangle, Stretches

SIZE = 200 + 150j


def swept(way, sharpness):
    kept = []

    def outlines(*_):
        return [[f.part.corner + at for at in (0, SIZE.real, SIZE, 1j * SIZE.imag)] for f in kept]

    stretches = Stretches(outlines)
    for number, at in enumerate(way):
        if chosen := stretches.offer(Passing(number, Rectangle(at, SIZE), sharpness(), True)):
            kept.append(chosen)
        assert len(stretches._held) <= MAX_HELD + 1
    return kept + stretches.rest()


def ground(corners):
    squares = np.zeros((1200, 1200), bool)
    for at in (np.array(corners) + 3000 + 3000j) / 5:
        squares[round(at.imag) :, round(at.real) :][:30, :40] = True
    return squares


@given(st.floats(2, 60), st.sampled_from([1, -1, 1j, -1j]), st.integers(0, 99))
def test_a_straight_row_is_covered_with_few_frames_at_any_speed(step, heading, seed):
    way = np.arange(0, 1500, step) * heading
    kept = swept(way, np.random.default_rng(seed).random)
    assert ground([frame.part.corner for frame in kept]).sum() >= 0.97 * ground(way).sum()
    assert len(kept) <= 1500 / (0.55 * 150) + 1


@given(st.lists(st.floats(-0.3, 0.3), min_size=60, max_size=60), st.floats(0, 6.3))
def test_most_of_a_wandering_way_is_covered(bends, heading):
    way = np.cumsum([cmath.rect(25, angle) for angle in heading + np.cumsum(bends)])
    kept = swept(way, lambda: 1)
    assert ground([frame.part.corner for frame in kept]).sum() >= 0.85 * ground(way).sum()


def test_ground_whose_frame_was_missed_is_chosen_again_on_the_way_back():
    stretches, way, chosen = Stretches(lambda *_: []), [*range(0, 700, 20)], []
    for at in (*way, *way[::-1]):
        if frame := stretches.offer(Passing(at, Rectangle(at, SIZE), 1, True)):
            chosen.append(frame)
            frame.part.missed = len(chosen) == 2
    kept = [frame.part.corner for frame in (*chosen, *stretches.rest()) if not frame.part.missed]
    assert ground(kept).sum() >= 0.98 * ground(way).sum()
