"""Choosing among a moving stage's frames: the sharpest of each stretch of new ground.

A few recent frames are held. As ground that no kept frame shows leaves the view, one of them is
kept: the sharpest of those that join on to the last and show nearly as much that is new as any.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

T = TypeVar("T")

# Ground is reckoned in squares, so many to a frame's shorter side.
SQUARES = 32
# As shares of a frame: so much may leave the view unkept, and less that is new is not worth one.
MAX_LOST_SHARE, MIN_NEW_SHARE = 0.03, 0.07
# A frame is chosen for its sharpness among those with this share of the most new ground.
NEARLY_AS_NEW = 0.8
# Of the frames within so much of a frame's side, only the sharpest is held. That bounds memory.
SAME_PLACE_SHARE, MAX_HELD = 0.12, 9
# So many of the latest choices may still be on their way to the map.
RECENT = 6

Outlines = Callable[[complex, complex], Sequence[Sequence[complex]]]
"""For a rectangle's corner and size: the corners of what the map has covered of it."""


@dataclass(frozen=True, eq=False)
class Passing(Generic[T]):
    """A `frame`, and the `corner` and `size` in µm of the part in which it shows cells whole."""

    frame: T
    corner: complex
    size: complex
    sharpness: float
    in_focus: bool

    def meets(self, corner: complex, size: complex) -> bool:
        apart, reach = self.corner + self.size / 2 - corner - size / 2, (self.size + size) / 2
        return abs(apart.real) <= reach.real and abs(apart.imag) <= reach.imag


class _Ground:
    """The squares of a rectangle that holds these frames."""

    def __init__(self, frames: Sequence[Passing[T]]) -> None:
        starts, ends = (np.array([f.corner + far * f.size for f in frames]) for far in (0, 1))
        self.corner = complex(starts.real.min(), starts.imag.min())
        self.size = complex(ends.real.max(), ends.imag.max()) - self.corner
        self._side = min(frames[0].size.real, frames[0].size.imag) / SQUARES
        self._shape = int(self.size.imag / self._side) + 2, int(self.size.real / self._side) + 2

    def under(self, corner: complex, size: complex) -> tuple[slice, slice]:
        low, high = ((at - self.corner) / self._side for at in (corner, corner + size))
        rows, columns = (low.imag, high.imag), (low.real, high.real)
        top, bottom, left, right = (max(0, round(each)) for each in (*rows, *columns))
        return slice(top, bottom), slice(left, right)

    def of(self, rectangles: Sequence[tuple[complex, complex]]) -> np.ndarray:
        squares = np.zeros(self._shape, bool)
        for corner, size in rectangles:
            squares[self.under(corner, size)] = True
        return squares

    def within(self, outlines: Sequence[Sequence[complex]]) -> np.ndarray:
        squares = np.zeros(self._shape, np.uint8)
        for outline in outlines:
            at = (np.array(outline) - self.corner) / self._side - (0.5 + 0.5j)
            cv2.fillConvexPoly(squares, np.rint([at.real, at.imag]).T.astype(np.int32), (1,))
        return squares.view(bool)


class Stretches(Generic[T]):
    """For one run of the stage. A chosen frame that is not `in_focus` was the best there was."""

    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self._held: list[Passing[T]] = []
        self._since = 0j
        self._kept: deque[tuple[complex, complex]] = deque(maxlen=RECENT)
        self._blurred: deque[tuple[complex, complex]] = deque(maxlen=RECENT)

    def note_rest(self, frame: Passing[T], kept: bool) -> None:
        """The stage rests here, and its view has been dealt with."""
        self._held = [held for held in self._held if not _is_near(held.corner, frame)]
        if kept:
            self._note(frame)

    def _note(self, frame: Passing[T]) -> None:
        (self._kept if frame.in_focus else self._blurred).append((frame.corner, frame.size))

    def offer(self, frame: Passing[T]) -> Passing[T] | None:
        """The frame in view now. Returns one of the recent frames if it is to be kept."""
        self._hold(frame)
        return self._choice(None if len(self._held) > MAX_HELD else frame)

    def rest(self) -> list[Passing[T]]:
        """Those still worth keeping, once the run is over."""
        self._held = [frame for frame in self._held if frame.in_focus]
        return list(iter(lambda: self._choice(None), None))

    def _hold(self, frame: Passing[T]) -> None:
        if not (self._held and _is_near(self._since, frame)):
            self._held.append(frame)
            self._since = frame.corner
        elif _merit(frame) > _merit(self._held[-1]):
            self._held[-1] = frame

    def _choice(self, in_view: Passing[T] | None) -> Passing[T] | None:
        if not self._held:
            return None
        ground = _Ground(self._held)
        covered = ground.within(self._outlines(ground.corner, ground.size)) | ground.of(self._kept)
        wanted = {True: ~covered, False: ~covered & ~ground.of(self._blurred)}
        shown = {frame: ground.of([(frame.corner, frame.size)]) for frame in self._held}
        area = max(squares.sum() for squares in shown.values())
        new = {frame: squares & wanted[frame.in_focus] for frame, squares in shown.items()}
        self._held = [frame for frame in self._held if new[frame].sum() >= MIN_NEW_SHARE * area]
        if not self._held:
            return None
        lost = np.logical_or.reduce([new[frame] for frame in self._held])
        if in_view:
            lost[ground.under(in_view.corner, in_view.size)] = False
        if lost.sum() < MAX_LOST_SHARE * area:
            return None
        saved = {frame: int((new[frame] & lost).sum()) for frame in self._held}
        chosen = self._best(saved, {frame: int(new[frame].sum()) for frame in saved}, in_view)
        self._held = self._held[self._held.index(chosen) + 1 :]
        self._note(chosen)
        return chosen

    def _best(
        self, saved: dict[Passing[T], int], new: dict[Passing[T], int], in_view: Passing[T] | None
    ) -> Passing[T]:
        frames = [frame for frame in saved if saved[frame]]
        frames = [frame for frame in frames if frame.in_focus] or frames
        joining = [frame for frame in frames if self._kept and frame.meets(*self._kept[-1])]
        if not joining:
            most = max(saved[frame] for frame in frames)
            joining = [frame for frame in frames if saved[frame] == most] if in_view else frames[:1]
        most = max(new[frame] for frame in joining)
        return max((frame for frame in joining if new[frame] >= NEARLY_AS_NEW * most), key=_merit)


def _is_near(corner: complex, frame: Passing[T]) -> bool:
    apart, reach = frame.corner - corner, SAME_PLACE_SHARE * frame.size
    return abs(apart.real) <= reach.real and abs(apart.imag) <= reach.imag


def _merit(frame: Passing[T]) -> tuple[bool, float]:
    return frame.in_focus, frame.sharpness
