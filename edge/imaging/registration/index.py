"""A slide's landmarks, in a hash table made of arrays.

A frame is compared with thousands of others at little more cost than with one, and each landmark
takes nine bytes.
"""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.imaging.registration.landmarks import KEY_BITS, PROBE_TURNS
from edge.imaging.registration.move import QUARTER_TURNS, Move, fit_move

# Part of a key chooses a chain, and its entry keeps the rest. That is about a chain a landmark for
# a sweep of 3,500 fields.
CHAIN_BITS = 20
# Odd, so that no two keys become one. It parts keys that are alike, which are common together.
_MIXER = 0x9E3779
# Room for some 8,000 fields. It takes up memory only as it is filled, where growing by steps
# would leave every earlier copy behind as a hole.
FIRST_CAPACITY = 1 << 21
# Places are kept to a third of a pixel, which spans the longest side that a picture may have.
_STEPS_PER_PX = 3
# Dust gives every frame the same key. Only the latest entries of a chain are looked at.
MAX_CHAIN_STEPS = 24
# To spare memory. A camera's field has a tenth of this.
KEYS_AT_ONCE = 200_000
VOTE_BIN_PX = 4
# A turn of three degrees spreads the votes of one overlap over so many pixels.
VOTE_REACH_PX = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    """Landmarks suggest that a new frame lies by this move on a field with these `places`."""

    field: int
    move: Move
    places: np.ndarray


def _split(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's chain, and the rest of it."""
    mixed, rest_bits = keys.astype(np.int64) * _MIXER, KEY_BITS - CHAIN_BITS
    return mixed >> rest_bits & (1 << CHAIN_BITS) - 1, mixed & (1 << rest_bits) - 1


def _places(xy: np.ndarray) -> np.ndarray:
    return np.asarray(xy.astype(np.float32).view(np.complex64)[:, 0] / _STEPS_PER_PX)


class LandmarkIndex:
    """Entries are numbered from 1, and 0 ends a chain."""

    def __init__(self) -> None:
        self._latest = np.zeros(1 << CHAIN_BITS, np.uint32)
        self._before: np.ndarray = np.empty(FIRST_CAPACITY, np.uint32)
        self._rests: np.ndarray = np.empty(FIRST_CAPACITY, np.uint8)
        self._xy: np.ndarray = np.empty((FIRST_CAPACITY, 2), np.uint16)
        # The entries of `_fields[n]` run from `_bounds[n]` to `_bounds[n + 1]`.
        self._fields, self._bounds = array("q"), array("q", [1])

    def add(self, field: int, landmarks: np.ndarray) -> None:
        numbers = self._bounds[-1] + np.arange(len(landmarks))
        while self._bounds[-1] + len(numbers) > len(self._before):
            self._before, self._rests, self._xy = (
                np.concatenate([part, part]) for part in (self._before, self._rests, self._xy)
            )
        chains, rests = _split(landmarks["key"])
        order = np.argsort(chains, kind="stable")
        chains, at = chains[order], landmarks["at"][order]
        follows = np.diff(chains, prepend=-1) == 0
        self._before[numbers] = np.where(follows, numbers - 1, self._latest[chains])
        self._rests[numbers] = rests[order]
        self._xy[numbers] = np.rint(np.column_stack([at.real, at.imag]) * _STEPS_PER_PX)
        last = ~np.roll(follows, -1)
        self._latest[chains[last]] = numbers[last]
        self._fields.append(field)
        self._bounds.append(self._bounds[-1] + len(numbers))

    def candidates(self, landmarks: np.ndarray, probes: np.ndarray) -> Iterator[Candidate]:
        """Those with most votes first, and among equals the unturned and the latest."""
        keys = probes.ravel()
        starts = range(0, max(1, len(keys)), KEYS_AT_ONCE)
        found = [(at, *self._look_up(keys[at : at + KEYS_AT_ONCE])) for at in starts]
        queries = np.concatenate([at + some for at, some, _ in found])
        entries = np.concatenate([some for *_, some in found])
        rows, columns = np.divmod(queries, len(PROBE_TURNS))
        here, there = landmarks["at"][rows], _places(self._xy[entries])
        turns = PROBE_TURNS[columns]
        field_numbers = np.searchsorted(self._bounds, entries, "right") - 1
        shifts = there - here * QUARTER_TURNS[turns]
        x, y = np.rint(np.divide([shifts.real, shifts.imag], VOTE_BIN_PX)).astype(np.int64) & 0x3FFF
        poses = (3 - turns.astype(np.int64)) << 32 | field_numbers
        _, firsts, counts = np.unique(poses << 28 | x << 14 | y, True, return_counts=True)
        for vote in firsts[np.argsort(counts, kind="stable")[::-1]]:
            alike, number = np.flatnonzero(poses == poses[vote]), field_numbers[vote]
            alike = alike[abs(shifts[alike] - shifts[vote]) < VOTE_REACH_PX]
            places = _places(self._xy[self._bounds[number] : self._bounds[number + 1]])
            yield Candidate(
                self._fields[number], fit_move(here[alike], there[alike], turns[vote]), places
            )

    def _look_up(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each match, as a position in `keys` and the number of an entry."""
        chains, rests = _split(keys)
        # Indexed, because on a 32-bit system `take` refuses these types of index.
        pending, at = np.arange(len(keys)), self._latest[chains]
        queries, entries = [pending[:0]], [at[:0]]
        for _ in range(MAX_CHAIN_STEPS):
            if not len(going_on := np.flatnonzero(at)):
                break
            pending, at = pending[going_on], at[going_on]
            queries.append(pending)
            entries.append(at)
            at = self._before[at]
        pending, at = np.concatenate(queries), np.concatenate(entries)
        same = self._rests[at] == rests[pending]
        return pending[same], at[same]
