"""The map of what has been captured, which may be far ahead of what has been screened.

Callers say where a frame is by their own reckoning of a run. Whenever the pictures show that to be
off, the run is put right here, so the caller can go on reckoning as before.
"""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

import cv2
import numpy as np

from edge.imaging.registration.footprint import SIGHTING, Footprint, FrameLandmarks
from edge.imaging.registration.layout import Anchor, Layout, Place, corners
from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import FieldPosition, Tracked
from edge.scanning.field_map import FieldMap, Placement
from edge.scanning.progress import Progress
from edge.scanning.steps import PreparedFrame

# So many of the latest stretches that passed blurred are remembered, only to be shown.
MAX_MISSED = 4000
# Two turns of the slide differ if they are so far apart, as points on a circle of radius 1.
OTHER_TURN = 0.2
# What is covered is reckoned in squares of this side.
SQUARE_UM = 4.0


@dataclass(frozen=True, slots=True)
class Patch:
    """Ground of this `size`, which lies by this `move` on a field."""

    field: int
    move: Move
    size: complex


class _Textures:
    """Those of the first so many fields are `stored`, and the others are in a file."""

    def __init__(self, folder: Path, progress: Progress | None) -> None:
        self._progress, self.stored = progress, len(progress.fields) if progress else 0
        self.file, self._ends = TemporaryFile(dir=folder), [0]  # noqa: SIM115

    def add(self, footprint: Footprint) -> None:
        self.file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self.file.write(footprint.texture))

    def footprint(self, field: int) -> Footprint:
        if self._progress and field < self.stored:
            return self._progress.footprint(field)
        start, end = self._ends[field - self.stored : field - self.stored + 2]
        self.file.seek(start)
        return Footprint(b"", b"", self.file.read(end - start))


class LiveMap:
    """Any thread may use it. Those that read `layout`, `gaps` or `missed` hold its `lock`."""

    def __init__(self, folder: Path, um_per_px: float, progress: Progress | None = None) -> None:
        self.lock = threading.RLock()
        self.gaps: list[Patch] = []
        self.missed: deque[Patch] = deque(maxlen=MAX_MISSED)
        self.withdrawn: set[int] = set()
        self._textures = _Textures(folder, progress)
        self._map = FieldMap(um_per_px, self._textures.footprint)
        self._runs = progress.last_run if progress else 0
        self._by_steps: list[complex] = []
        self._renamed: dict[int, int] = {}
        self._offsets: dict[int, complex] = defaultdict(complex)
        if progress:
            self._add_stored(progress)

    def _add_stored(self, progress: Progress) -> None:
        for at, footprint, position, size in progress.places():
            if footprint:
                if withdrawn := progress.ledger.state(at).withdrawn:
                    self.withdrawn.add(len(self.layout.places))
                self._add(footprint, position, withdrawn)
            elif position.tracked and (patch := self._patch(position.tracked, size)):
                self.gaps.append(patch)

    @property
    def layout(self) -> Layout:
        return self._map.layout

    def close(self) -> None:
        self._textures.file.close()

    def new_run(self, after: int = 0) -> int:
        with self.lock:
            self._runs = max(self._runs, after) + 1
            return self._runs

    def corrected(self, tracked: Tracked) -> Tracked:
        with self.lock:
            run = self._renamed.get(tracked.run, tracked.run)
            return replace(tracked, run=run).moved_to(
                tracked.at + self._offsets.get(tracked.run, 0)
            )

    def expected(self, tracked: Tracked) -> Place | None:
        """None until the run has been found on the map, or has added a field to it."""
        with self.lock:
            return self.layout.expected(self.corrected(tracked))

    def holds(self, frame: FrameLandmarks) -> bool:
        with self.lock:
            return self._map.holds(frame)

    def locate(self, frame: FrameLandmarks, tracked: Tracked) -> Placement:
        """Put the run right by this frame. One by hand that has strayed begins anew."""
        with self.lock:
            placement = self._map.place(frame, self.corrected(tracked))
            if placement.overlaps_found:
                self._put_right(placement, tracked)
            elif placement.strayed and not tracked.by_steps:
                self._renamed[tracked.run] = self.new_run()
            return placement

    def add(self, prepared: PreparedFrame, placement: Placement | None = None) -> PreparedFrame:
        """A field or a gap, with its `placement` if it was just located. Returns it corrected."""
        if (tracked := prepared.tracked) is None:
            return prepared
        with self.lock:
            if prepared.landmarks:
                placement = placement or self.locate(prepared.landmarks, tracked)
                if not placement.is_duplicate:
                    self._add_field(placement, self.corrected(tracked))
            elif prepared.views and (
                patch := self._patch(self.corrected(tracked), prepared.views.size_um)
            ):
                self.gaps.append(patch)
            return replace(prepared, tracked=self.corrected(tracked))

    def note_missed(self, tracked: Tracked, size: complex) -> None:
        with self.lock:
            if patch := self._patch(self.corrected(tracked), size):
                self.missed.append(patch)

    def outlines(self, tracked: Tracked, size: complex, inset_um: float) -> list[list[complex]]:
        """Of the fields near a rectangle with that corner, as its run reckons places."""
        with self.lock:
            if (place := self.expected(tracked)) is None:
                return []
            onto_run, layout = place.move.back().then(Move(tracked.at)), self.layout
            return [
                corners(layout.places[field].move.then(onto_run), layout.sizes[field], inset_um)
                for field in self._map.near(place, size)
            ]

    def covers(self, tracked: Tracked, size: complex) -> bool:
        """Whether its fields show all of a rectangle with that corner."""
        squares = np.zeros(
            (int(size.imag / SQUARE_UM) + 1, int(size.real / SQUARE_UM) + 1), np.uint8
        )
        for outline in self.outlines(tracked, size, 0):
            at = (np.array(outline) - tracked.at) / SQUARE_UM
            cv2.fillConvexPoly(squares, np.rint([at.real, at.imag]).T.astype(np.int32), (1,))
        return bool(squares.all())

    def stored_place(self, field: int, tracked: Tracked) -> Move | None:
        """Of a field that was stored before this map was made, in that run's corrected places."""
        with self.lock:
            place = self.expected(tracked)
            if (
                not place
                or field >= self._textures.stored
                or self.layout.places[field].part != place.part
            ):
                return None
            onto_run = place.move.back().then(Move(self.corrected(tracked).at))
            return self.layout.places[field].move.then(onto_run)

    def known_corners(self) -> list[complex]:
        """Where a motorised stage had the last, the middle and the first of its fields. For a
        slide that has fields and was swept by hand, the stage's middle."""
        with self.lock:
            if at := self._by_steps:
                return [at[n] for n in sorted({0, len(at) // 2, len(at) - 1}, reverse=True)]
            return [0j] * bool(self.layout.places)

    def _put_right(self, placement: Placement, tracked: Tracked) -> None:
        expected, layout = self.expected(tracked), self.layout
        seen = [(each, layout.on(each.field, each.move)) for each in placement.overlaps_found]
        own = [pair for pair in seen if expected and pair[1].part == expected.part]
        overlap, found = (own or seen)[0]
        if expected and own and abs(found.move.turn - expected.move.turn) < OTHER_TURN:
            corner = sum(place.move.shift for _, place in own) / len(own)
            self._offsets[tracked.run] += (corner - expected.move.shift) / expected.move.turn
            found = Place(found.part, Move(corner, expected.move.turn))
        elif own:
            self._renamed[tracked.run] = self.new_run()
        elif expected and not placement.is_duplicate:
            return  # Adding the frame will join the two parts.
        here = self.corrected(tracked)
        on_field = found.move.then(layout.places[overlap.field].move.back())
        layout.anchors[here.run] = Anchor(here, overlap.field, on_field)

    def _add_field(self, placement: Placement, tracked: Tracked) -> None:
        footprint = placement.landmarks.footprint(np.zeros(0, SIGHTING))
        self._textures.add(footprint)
        self._add(footprint, FieldPosition(placement.overlaps_found, tracked=tracked), False)

    def _add(self, footprint: Footprint, position: FieldPosition, withdrawn: bool) -> None:
        self._map.add(footprint, position, withdrawn)
        if position.tracked and position.tracked.by_steps and not withdrawn:
            self._by_steps.append(position.tracked.at)

    def _patch(self, tracked: Tracked, size: complex) -> Patch | None:
        if (anchor := self.layout.anchors.get(tracked.run)) is None:
            return None
        return Patch(anchor.field, Move(tracked.at - anchor.tracked.at).then(anchor.move), size)
