"""The fields that a scan has covered, and where a new frame overlaps them.

A frame is compared with its neighbours, and not with one picture of the whole slide, so errors do
not add up along a sweep, and the stage may jump anywhere.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edge.imaging.registration.footprint import Footprint, FrameLandmarks
from edge.imaging.registration.index import Candidate, LandmarkIndex
from edge.imaging.registration.landmarks import LANDMARK, MIN_DEPTH
from edge.imaging.registration.layout import Layout, Place
from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import (
    FieldPosition,
    Overlap,
    Tracked,
    in_texture,
    move_of,
    overlap_of,
)
from edge.imaging.registration.texture import (
    BLOCK_PX,
    agreeing_blocks,
    best_nearby,
    shown_by,
    shown_part,
    texture_scale,
)

# Candidate overlaps are tested, best first, until so many have proved false.
MAX_FALSE_CANDIDATES = 6
MAX_CANDIDATES = 60
# A true one puts nearly all of a field's landmarks on dark spots, and a false one about a quarter.
MIN_DARK_SHARE = 0.5
# One leukocyte is much like another, and fills up to four blocks.
MIN_BLOCKS = 8
# A tracked frame's neighbours are looked for so far from where they should be. There, less
# evidence will do. Under this correlation, the neighbour is not there.
REACH_UM, MIN_EXPECTED_BLOCKS, REFUTED_BELOW = 12.0, 2, 0.45
# Missed steps, or the drift around a whole smear, put a frame no farther off than this.
FAR_UM = 400.0
# To tell one patient's slide from another's, far more must agree. Dust on the camera agrees only
# where the view has hardly shifted, so there a share of the whole frame must: 32 specks fill 35%.
# `python -m benchmarks.identity` measures both.
MIN_IDENTIFYING_BLOCKS = 48
MIN_UNSHIFTED_SHARE = 0.4
# Under this share of new area, a strip thinner than a nucleus, a frame is a duplicate.
MIN_NEW_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Placement:
    """`overlaps_found` are borne out by the pixels. `moves` also has those that follow from them,
    or from tracking. A frame that has `strayed` is not where it was tracked to.
    """

    landmarks: FrameLandmarks
    overlaps_found: tuple[Overlap, ...]
    moves: dict[int, Move]
    new_share: float
    strayed: bool = False

    @property
    def is_duplicate(self) -> bool:
        return self.new_share < MIN_NEW_SHARE


@dataclass(eq=False, slots=True)
class _Field:
    shape: tuple[int, ...]
    neighbours: dict[int, Move]
    tracked: Tracked | None
    withdrawn: bool

    @property
    def run(self) -> int | None:
        return self.tracked.run if self.tracked else None


def _is_plausible(candidate: Candidate, frame: FrameLandmarks) -> bool:
    """A first test, which spares most false candidates the fetching of their field's texture."""
    at = (candidate.places - candidate.move.shift) / candidate.move.turn + (0.5 + 0.5j)
    x, y, (rows, columns) = at.real, at.imag, frame.texture.shape
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    depths = frame.texture[y[inside].astype(int), x[inside].astype(int)]
    depths = depths[depths != 0] if frame.masked else depths
    return bool(np.count_nonzero(depths >= MIN_DEPTH - 1) >= MIN_DARK_SHARE * len(depths))


class FieldMap:
    """Fields are counted from 0. Textures are not held in memory: `fetch` gives a footprint."""

    def __init__(self, um_per_px: float, fetch: Callable[[int], Footprint]) -> None:
        self._um_per_px, self._fetch = um_per_px, fetch
        self._index = LandmarkIndex()
        self._fields: list[_Field] = []
        self._runs: set[int | None] = set()
        self.layout = Layout()

    def add(self, footprint: Footprint, position: FieldPosition, withdrawn: bool = False) -> None:
        """A `withdrawn` field keeps its number, and no later frame is placed on it."""
        field, shape = len(self._fields), footprint.shape
        neighbours = {each.field: move_of(each, self._um_per_px) for each in position.overlaps}
        for other, move in neighbours.items():
            self._fields[other].neighbours[field] = move.back()
        self._fields.append(_Field(shape, neighbours, position.tracked, withdrawn))
        self._runs.add(self._fields[-1].run)
        self.layout.add(position, self.size_um(shape))
        if not withdrawn:
            self._index.add(field, np.frombuffer(footprint.landmarks, LANDMARK))

    def shape_of(self, field: int) -> tuple[int, ...]:
        """Of its texture."""
        return self._fields[field].shape

    def run_of(self, field: int) -> int | None:
        return self._fields[field].run

    def size_um(self, shape: tuple[int, ...]) -> complex:
        """The width and height of a frame whose texture has this shape."""
        return complex(*shape[::-1]) * texture_scale(self._um_per_px)

    def near(self, place: Place, size: complex) -> list[int]:
        return [n for n in self.layout.near(place, size) if not self._fields[n].withdrawn]

    def place(self, frame: FrameLandmarks, tracked: Tracked | None = None) -> Placement:
        supposed, strayed = dict[int, Move](), False
        if tracked is None:
            found = self._overlaps(frame)
        elif tracked.exact:
            found = self._overlaps_of_tile(frame, tracked)
        else:
            found = self._credible(self._overlaps(frame), frame, tracked)
            found = {n: self._slid(n, move, frame, tracked) for n, move in found.items()}
            expected, supposed, refuted = self._expected(frame, tracked, self._in_um(found))
            found |= expected
            if strayed := refuted and not found:
                supposed = {}
        # A neighbour's neighbours may overlap this frame by too little to be recognised.
        onward = {
            other: move.then(onward)
            for field, move in found.items()
            for other, onward in self._fields[field].neighbours.items()
            if not self._fields[other].withdrawn
        }
        moves = supposed | onward | found
        return Placement(frame, self._in_um(found), moves, self._new_share(frame, moves), strayed)

    def holds(self, frame: FrameLandmarks) -> bool:
        """Whether so much of the frame lies on one of the fields that it is of the same slide."""
        for field, move in self._overlaps(frame).items():
            least: float = MIN_IDENTIFYING_BLOCKS
            if abs(move.shift) < BLOCK_PX:
                least = max(least, MIN_UNSHIFTED_SHARE * frame.texture.size / BLOCK_PX**2)
            if self._blocks(frame, field, move) >= least:
                return True
        return False

    def _in_um(self, moves: dict[int, Move]) -> tuple[Overlap, ...]:
        return tuple(overlap_of(field, move, self._um_per_px) for field, move in moves.items())

    def _blocks(self, frame: FrameLandmarks, field: int, move: Move) -> int:
        return agreeing_blocks(frame.texture, self._fetch(field).decoded_texture(), move)

    def _overlaps_of_tile(self, frame: FrameLandmarks, tile: Tracked) -> dict[int, Move]:
        """Its own file says where the other tiles are, however alike two of them may look."""
        found = self._overlaps(frame, outside=tile.run) if self._runs - {tile.run} else {}
        place = self.layout.expected(tile)
        for field in self.near(place, self.size_um(frame.texture.shape)) if place else ():
            if (other := self._fields[field].tracked) and other.run == tile.run:
                found[field] = in_texture(Move(tile.at - other.at), self._um_per_px)
        return found

    def _credible(
        self, found: dict[int, Move], frame: FrameLandmarks, tracked: Tracked
    ) -> dict[int, Move]:
        """Among thousands of fields, two corners can look alike. An overlap far from where the
        frame was tracked to needs much evidence, and none that agrees with the tracking."""
        if (expected := self.layout.expected(tracked)) is None:
            return found
        places = {each.field: self.layout.on(each.field, each.move) for each in self._in_um(found)}
        off_um = {
            field: abs(place.move.shift - expected.move.shift)
            for field, place in places.items()
            if place.part == expected.part
        }
        far = {field for field, um in off_um.items() if um > FAR_UM}
        if len(far) == len(off_um):
            far = {n for n in far if self._blocks(frame, n, found[n]) < MIN_IDENTIFYING_BLOCKS}
        return {field: move for field, move in found.items() if field not in far}

    def _slid(self, field: int, move: Move, frame: FrameLandmarks, tracked: Tracked) -> Move:
        """Within a run the stage only slides, and a slight turn is an error of measuring."""
        if self._fields[field].run != tracked.run or move.turn.real < 0.9:
            return move
        rows, columns = move.shared(frame.texture.shape, self._fields[field].shape)
        middle = complex(columns.start + columns.stop, rows.start + rows.stop) / 2
        return Move(move.apply(middle) - middle)

    def _expected(
        self, frame: FrameLandmarks, tracked: Tracked, found: tuple[Overlap, ...]
    ) -> tuple[dict[int, Move], dict[int, Move], bool]:
        """Of the other fields that should lie under it: those that are seen to, those whose
        overlap shows nothing to tell by, and whether any is seen not to."""
        seen, supposed, refuted = dict[int, Move](), dict[int, Move](), False
        place = self.layout.place_of(FieldPosition(found, tracked=tracked))
        near = self.near(place, self.size_um(frame.texture.shape)) if place else []
        # Two eyepieces' circles may share little but their rims, which prove nothing either way.
        least = MIN_BLOCKS if frame.masked else MIN_EXPECTED_BLOCKS
        reach = math.ceil(REACH_UM / texture_scale(self._um_per_px))
        for field in sorted({*near} - {overlap.field for overlap in found}):
            assert place is not None
            in_um = place.move.then(self.layout.places[field].move.back())
            move, old = in_texture(in_um, self._um_per_px), self._fetch(field).decoded_texture()
            if (best := best_nearby(frame.texture, old, move, reach)) is None:
                supposed[field] = move
            elif agreeing_blocks(frame.texture, old, best[0], frame.masked) >= least:
                seen[field] = best[0]
            elif best[1] >= REFUTED_BELOW or frame.masked:
                supposed[field] = move
            else:
                refuted = True
        return seen, supposed, refuted

    def _new_share(self, frame: FrameLandmarks, moves: dict[int, Move]) -> float:
        shape = frame.texture.shape
        shown = shown_part(frame.texture) if frame.masked and moves else np.ones(shape, bool)
        unseen = shown.copy()
        for field, move in moves.items():
            if frame.masked:
                unseen &= ~shown_by(self._fetch(field).decoded_texture(), move, shape)
            else:
                unseen[move.shared(shape, self._fields[field].shape)] = False
        return float(unseen.sum() / max(1, shown.sum()))

    def _overlaps(self, frame: FrameLandmarks, outside: int | None = None) -> dict[int, Move]:
        found: dict[int, Move] = {}
        refuted = 0
        for candidate in islice(
            self._index.candidates(frame.landmarks, frame.probes), MAX_CANDIDATES
        ):
            if candidate.field in found or (
                outside and self._fields[candidate.field].run == outside
            ):
                continue
            if self._is_borne_out(candidate, frame):
                found[candidate.field] = candidate.move
            elif (refuted := refuted + 1) == MAX_FALSE_CANDIDATES:
                break
        return found

    def _is_borne_out(self, candidate: Candidate, frame: FrameLandmarks) -> bool:
        if not _is_plausible(candidate, frame):
            return False
        earlier = self._fetch(candidate.field).decoded_texture()
        return agreeing_blocks(frame.texture, earlier, candidate.move, frame.masked) >= MIN_BLOCKS
