"""The places of many frames that best fit how they lie on each other, by least squares.

Each way between two frames has small errors. Where there are many ways, as between the rows of a
sweep, those cancel instead of adding up.
"""

import heapq
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.imaging.registration.move import Move

# An overlap's turn is measured across about so much of a field.
LEVER_UM = 100.0
# A link that is off by more than so many times its usual error counts for less in the next round:
# a stage has missed steps, or the live picture was mistaken.
OUTLIER_ERRORS, ROUNDS = 3.0, 3
# The fit ends once what is left to gain is this share of what there was, or after so many steps.
TOLERANCE, MAX_STEPS = 2e-3, 1000


@dataclass(frozen=True, slots=True)
class Link:
    """The place z in `frame` is `move` of z in `other`, give or take `error_um`."""

    frame: int
    other: int
    move: Move
    error_um: float


def fitted(
    links: Sequence[Link], stated: Mapping[int, Move], alike: Sequence[int]
) -> list[tuple[int, Move]]:
    """Each frame's part of the map, and its place there.

    `alike` has for each frame the first that must be turned as it is, which may be itself.
    """
    parts, places, fixed = _by_surest_links(links, stated, alike)
    if len(links) > len(alike) - len(fixed):  # Otherwise there is one way to each frame.
        places = _refined(links, places, fixed, np.array(alike))
    return list(zip(parts, places, strict=True))


def _by_surest_links(
    links: Sequence[Link], stated: Mapping[int, Move], alike: Sequence[int]
) -> tuple[list[int], list[Move], list[int]]:
    """A first fit, and the frames that are to stay where it puts them."""
    neighbours: list[list[Link]] = [[] for _ in alike]
    for link in links:
        neighbours[link.other].append(link)
        neighbours[link.frame].append(link)
    placed: dict[int, tuple[int, Move]] = {}
    turns: dict[int, complex] = {}
    fixed = list(stated)

    def spread(part: int, seeds: Mapping[int, Move]) -> None:
        waiting = [(0.0, frame, order, move) for order, (frame, move) in enumerate(seeds.items())]
        order = len(waiting)
        while waiting:
            doubt, frame, _, move = heapq.heappop(waiting)
            if frame in placed:
                continue
            move = Move(move.shift, turns.setdefault(alike[frame], move.turn))
            placed[frame] = part, move
            for link in neighbours[frame]:
                onward = link.frame if link.other == frame else link.other
                if onward not in placed:
                    step = link.move if link.other == frame else link.move.back()
                    entry = doubt + link.error_um**2, onward, (order := order + 1), step.then(move)
                    heapq.heappush(waiting, entry)

    spread(0, stated)
    for frame in range(len(alike)):
        if frame not in placed:
            spread(len(fixed) - len(stated) + bool(stated), {frame: Move(0)})
            fixed.append(frame)
    ordered = [placed[frame] for frame in range(len(alike))]
    return [part for part, _ in ordered], [move for _, move in ordered], fixed


def _refined(
    links: Sequence[Link], places: Sequence[Move], fixed: list[int], alike: np.ndarray
) -> list[Move]:
    """By Gauss-Newton steps in each frame's x and y, and in the turn of each set that is alike."""
    count = len(places)
    at, turn = np.array([(place.shift, place.turn) for place in places], complex).T
    frame, other = np.array([(link.frame, link.other) for link in links]).T
    shift, twist = np.array([(link.move.shift, link.move.turn) for link in links], complex).T
    errors = np.array([link.error_um for link in links])
    free = np.ones((3, count))
    free[:2, fixed] = free[2, alike[fixed]] = 0
    ours, theirs = alike[frame], alike[other]
    turning = LEVER_UM * (ours != theirs)
    for _ in range(ROUNDS):
        arm = turn[other] * shift
        apart, askew = at[other] + arm - at[frame], np.angle(turn[other] * twist / turn[frame])
        weights = 1 / (errors**2 + (abs(apart) / OUTLIER_ERRORS) ** 2)
        # Each row of the system is a sum of terms: which unknown, and its factor.
        rows = [
            [(frame, 1), (other, -1), (2 * count + theirs, arm.imag)],
            [(count + frame, 1), (count + other, -1), (2 * count + theirs, -arm.real)],
            [(2 * count + ours, turning), (2 * count + theirs, -turning)],
        ]
        wanted = [apart.real, apart.imag, turning * askew]
        x, y, angle = _least_squares(rows, wanted, weights, free.ravel()).reshape(3, count)
        at, turn = at + x + 1j * y, turn * np.exp(1j * angle[alike])
    return list(map(Move, at.tolist(), turn.tolist()))


def _least_squares(
    rows: Sequence[Sequence[tuple[np.ndarray, np.ndarray | int]]],
    wanted: Sequence[np.ndarray],
    weights: np.ndarray,
    free: np.ndarray,
) -> np.ndarray:
    """Most turns are fixed, so the terms that are left are gathered into one sparse matrix."""
    count, roots = len(weights), np.sqrt(weights)
    terms = [
        (number * count + np.arange(count), unknowns, roots * factor * free[unknowns])
        for number, row in enumerate(rows)
        for unknowns, factor in row
    ]
    row, column, value = map(np.concatenate, zip(*terms, strict=True))
    row, column, value = (each[value != 0] for each in (row, column, value))

    def transposed(totals: np.ndarray) -> np.ndarray:
        return np.bincount(column, value * totals[row], len(free))

    def normal(values: np.ndarray) -> np.ndarray:
        return transposed(np.bincount(row, value * values[column], len(rows) * count))

    scale = free / np.maximum(np.bincount(column, value**2, len(free)), 1e-12)
    return _conjugate_gradients(normal, transposed(np.ravel(np.multiply(wanted, roots))), scale)


def _conjugate_gradients(
    times: Callable[[np.ndarray], np.ndarray], residual: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    solution, direction = np.zeros_like(residual), scale * residual
    left = first = float(residual @ direction)
    for _ in range(MAX_STEPS):
        if left <= max(TOLERANCE**2 * first, 1e-12):
            break
        change = times(direction)
        step = left / (direction @ change)
        solution += step * direction
        residual = residual - step * change
        left, before = float(residual @ (scale * residual)), left
        direction = scale * residual + left / before * direction
    return solution
