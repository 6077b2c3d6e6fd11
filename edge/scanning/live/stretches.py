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


@dataclass(eq=False)
class Rectangle:
    """In µm. Any thread may mark that of a chosen frame as `missed` after all."""

    corner: complex
    size: complex
    missed: bool = False

    def meets(self, other: "Rectangle") -> bool:
        reach = (self.size + other.size) / 2
        apart = self.corner - other.corner + (self.size - other.size) / 2
        return abs(apart.real) <= reach.real and abs(apart.imag) <= reach.imag


@dataclass(frozen=True, eq=False)
class Passing(Generic[T]):
    """A `frame`, and the `part` of it in which it shows cells whole."""

    frame: T
    part: Rectangle
    sharpness: float
    in_focus: bool


class _Ground:
    """The squares of a rectangle that holds these others."""

    def __init__(self, parts: Sequence[Rectangle]) -> None:
        starts, ends = (np.array([p.corner + far * p.size for p in parts]) for far in (0, 1))
        self.corner = complex(starts.real.min(), starts.imag.min())
        self.size = complex(ends.real.max(), ends.imag.max()) - self.corner
        self._side = min(parts[0].size.real, parts[0].size.imag) / SQUARES
        self._shape = int(self.size.imag / self._side) + 2, int(self.size.real / self._side) + 2

    def under(self, part: Rectangle) -> tuple[slice, slice]:
        low, high = (
            (at - self.corner) / self._side for at in (part.corner, part.corner + part.size)
        )
        rows, columns = (low.imag, high.imag), (low.real, high.real)
        top, bottom, left, right = (max(0, round(each)) for each in (*rows, *columns))
        return slice(top, bottom), slice(left, right)

    def of(self, parts: Sequence[Rectangle]) -> np.ndarray:
        squares = np.zeros(self._shape, bool)
        for part in parts:
            squares[self.under(part)] = True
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
        self._kept: deque[Rectangle] = deque(maxlen=RECENT)
        self._blurred: deque[Rectangle] = deque(maxlen=RECENT)

    def note_rest(self, frame: Passing[T], kept: bool) -> None:
        """The stage rests here, and its view has been dealt with."""
        self._held = [held for held in self._held if not _is_near(held.part.corner, frame)]
        if kept:
            self._note(frame)

    def _note(self, frame: Passing[T]) -> None:
        (self._kept if frame.in_focus else self._blurred).append(frame.part)

    def offer(self, frame: Passing[T]) -> Passing[T] | None:
        """The frame in view now. Returns one of the recent frames if it is to be kept."""
        # Missed ground is wanted again once the view has left it, and not at every frame till then.
        for part in [part for part in self._kept if part.missed and not part.meets(frame.part)]:
            self._kept.remove(part)
        self._hold(frame)
        return self._choice(None if len(self._held) > MAX_HELD else frame)

    def rest(self) -> list[Passing[T]]:
        """Those still worth keeping, once the run is over."""
        self._held = [frame for frame in self._held if frame.in_focus]
        return list(iter(lambda: self._choice(None), None))

    def _hold(self, frame: Passing[T]) -> None:
        if not (self._held and _is_near(self._since, frame)):
            self._held.append(frame)
            self._since = frame.part.corner
        elif _merit(frame) > _merit(self._held[-1]):
            self._held[-1] = frame

    def _choice(self, in_view: Passing[T] | None) -> Passing[T] | None:
        if not self._held:
            return None
        ground = _Ground([frame.part for frame in self._held])
        covered = ground.within(self._outlines(ground.corner, ground.size)) | ground.of(self._kept)
        wanted = {True: ~covered, False: ~covered & ~ground.of(self._blurred)}
        shown = {frame: ground.of([frame.part]) for frame in self._held}
        area = max(squares.sum() for squares in shown.values())
        new = {frame: squares & wanted[frame.in_focus] for frame, squares in shown.items()}
        self._held = [frame for frame in self._held if new[frame].sum() >= MIN_NEW_SHARE * area]
        if not self._held:
            return None
        lost = np.logical_or.reduce([new[frame] for frame in self._held])
        if in_view:
            lost[ground.under(in_view.part)] = False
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
        joining = [frame for frame in frames if self._kept and frame.part.meets(self._kept[-1])]
        if not joining:
            most = max(saved[frame] for frame in frames)
            joining = [frame for frame in frames if saved[frame] == most] if in_view else frames[:1]
        most = max(new[frame] for frame in joining)
        return max((frame for frame in joining if new[frame] >= NEARLY_AS_NEW * most), key=_merit)


def _is_near(corner: complex, frame: Passing[T]) -> bool:
    apart, reach = frame.part.corner - corner, SAME_PLACE_SHARE * frame.part.size
    return abs(apart.real) <= reach.real and abs(apart.imag) <= reach.imag


def _merit(frame: Passing[T]) -> tuple[bool, float]:
    return frame.in_focus, frame.sharpness
