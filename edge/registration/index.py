"""A slide's landmarks, in a hash table made of arrays.

A frame is compared with thousands of others at little more cost than with one, and each landmark
takes nine bytes.
"""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.registration.landmarks import PROBE_TURNS
from edge.registration.move import QUARTER_TURNS, Move, fit_move

# A key's low bits choose a chain, and its entry keeps the rest. That is about a chain a landmark
# for a sweep of 3,500 fields.
CHAIN_BITS = 20
# `before` is the chain's previous entry. Entry 0 stands for none.
_ENTRY = np.dtype([("before", "<u4"), ("rest", "u1"), ("xy", "<u2", 2)])
# Places are kept to a third of a pixel, which spans the longest side that a picture may have.
_STEPS_PER_PX = 3
# Dust gives every frame the same key. Only the latest entries of a chain are looked at.
MAX_HOLDERS = 24
VOTE_BIN_PX = 4
# A turn of three degrees spreads the votes of one overlap over so many pixels.
VOTE_REACH_PX = 10


@dataclass(frozen=True, eq=False)
class Lead:
    """Landmarks suggest that a new frame lies by this move on a field with these `places`."""

    field: int
    move: Move
    places: np.ndarray


def _places(entries: np.ndarray) -> np.ndarray:
    return np.asarray(entries["xy"] @ np.array([1, 1j]) / _STEPS_PER_PX)


class LandmarkIndex:
    def __init__(self) -> None:
        self._latest = np.zeros(1 << CHAIN_BITS, np.uint32)
        self._entries = bytearray(_ENTRY.itemsize)
        # The entries of `_fields[n]` run from `_bounds[n]` to `_bounds[n + 1]`.
        self._fields, self._bounds = array("q"), array("q", [1])

    def add(self, field: int, landmarks: np.ndarray) -> None:
        rests, chains = np.divmod(landmarks["key"], 1 << CHAIN_BITS)
        order = np.argsort(chains, kind="stable")
        chains, at = chains[order], landmarks["at"][order]
        numbers = self._bounds[-1] + np.arange(len(order))
        follows = np.diff(chains, prepend=-1) == 0
        entries = np.empty(len(order), _ENTRY)
        entries["before"] = np.where(follows, numbers - 1, self._latest[chains])
        entries["rest"] = rests[order]
        entries["xy"] = np.rint(np.column_stack([at.real, at.imag]) * _STEPS_PER_PX)
        last = ~np.roll(follows, -1)
        self._latest[chains[last]] = numbers[last]
        self._entries += entries.tobytes()
        self._fields.append(field)
        self._bounds.append(self._bounds[-1] + len(entries))

    def leads(self, landmarks: np.ndarray, probes: np.ndarray) -> Iterator[Lead]:
        """Those with most votes first, and among equals the unturned and the latest."""
        askers, holders = self._look_up(probes.ravel())
        rows, columns = np.divmod(askers, len(PROBE_TURNS))
        here, there = landmarks["at"][rows], _places(self._table()[holders])
        turns = PROBE_TURNS[columns]
        owners = np.searchsorted(self._bounds, holders, "right") - 1
        shifts = there - here * QUARTER_TURNS[turns]
        x, y = np.rint(np.divide([shifts.real, shifts.imag], VOTE_BIN_PX)).astype(np.int64) & 0x3FFF
        poses = (3 - turns.astype(np.int64)) << 32 | owners
        _, firsts, counts = np.unique(poses << 28 | x << 14 | y, True, return_counts=True)
        for vote in firsts[np.argsort(counts, kind="stable")[::-1]]:
            alike, owner = np.flatnonzero(poses == poses[vote]), owners[vote]
            alike = alike[abs(shifts[alike] - shifts[vote]) < VOTE_REACH_PX]
            places = _places(self._table()[self._bounds[owner] : self._bounds[owner + 1]])
            yield Lead(
                self._fields[owner], fit_move(here[alike], there[alike], turns[vote]), places
            )

    def _table(self) -> np.ndarray:
        """Not to be kept: the entries cannot grow while a view of them exists."""
        return np.frombuffer(self._entries, _ENTRY)

    def _look_up(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each match, as a position in `keys` and the number of an entry."""
        table, rests = self._table(), keys >> CHAIN_BITS
        asking, at = np.arange(len(keys)), self._latest.take(keys & (1 << CHAIN_BITS) - 1)
        askers, holders = [asking[:0]], [at[:0]]
        for _ in range(MAX_HOLDERS):
            if not len(going_on := np.flatnonzero(at)):
                break
            asking, at = asking[going_on], at[going_on]
            askers.append(asking)
            holders.append(at)
            at = table["before"][at]
        asking, at = np.concatenate(askers), np.concatenate(holders)
        same = table["rest"][at] == rests[asking]
        return asking[same], at[same]
