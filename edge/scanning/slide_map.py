"""The fields that a scan has covered: where a new frame overlaps them, and which cells it repeats.

A frame is compared with its neighbours, and not with one picture of the whole slide, so errors do
not add up along a sweep, and the stage may jump anywhere.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edge.imaging.registration.footprint import SIGHTING, Footprint, FrameLandmarks
from edge.imaging.registration.index import Candidate, LandmarkIndex
from edge.imaging.registration.landmarks import LANDMARK, MIN_DEPTH
from edge.imaging.registration.move import Move, as_places
from edge.imaging.registration.positions import FieldPosition, Overlap, move_of, overlap_of
from edge.imaging.registration.texture import (
    BLOCK_PX,
    agreeing_blocks,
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
# To tell one patient's slide from another's, far more must agree. Dust on the camera agrees only
# where the view has hardly shifted, so there a share of the whole frame must: 32 specks fill 35%.
# `python -m benchmarks.identity` measures both.
MIN_IDENTIFYING_BLOCKS = 48
MIN_UNSHIFTED_SHARE = 0.4
# Under this share of new area, a strip thinner than a nucleus, a frame is a duplicate.
MIN_NEW_SHARE = 0.02
# About the radius of an intermediate cell's nucleus.
SAME_NUCLEUS_UM = 4.5

Outdated = Callable[[int, np.ndarray], np.ndarray]
"""Which of a field's sightings, given as places in the new frame's texture, are to be ignored."""


@dataclass(frozen=True, eq=False)
class Placement:
    """`overlaps_found` are borne out by the pixels. `moves` also has those to their neighbours."""

    landmarks: FrameLandmarks
    overlaps_found: tuple[Overlap, ...]
    moves: dict[int, Move]
    new_share: float

    @property
    def is_duplicate(self) -> bool:
        return self.new_share < MIN_NEW_SHARE


@dataclass(eq=False, slots=True)
class _Field:
    shape: tuple[int, ...]
    sightings: np.ndarray
    neighbours: dict[int, Move]
    withdrawn: bool


def _is_plausible(candidate: Candidate, frame: FrameLandmarks) -> bool:
    """A first test, which spares most false candidates the fetching of their field's texture."""
    at = (candidate.places - candidate.move.shift) / candidate.move.turn + (0.5 + 0.5j)
    x, y, (rows, columns) = at.real, at.imag, frame.texture.shape
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    depths = frame.texture[y[inside].astype(int), x[inside].astype(int)]
    depths = depths[depths != 0] if frame.masked else depths
    return bool(np.count_nonzero(depths >= MIN_DEPTH - 1) >= MIN_DARK_SHARE * len(depths))


class SlideMap:
    """Fields are counted from 0. Textures are not held in memory: `fetch` gives a footprint."""

    def __init__(self, um_per_px: float, fetch: Callable[[int], Footprint]) -> None:
        self._um_per_px, self._fetch = um_per_px, fetch
        self._index = LandmarkIndex()
        self._fields: list[_Field] = []

    def add(self, footprint: Footprint, position: FieldPosition, withdrawn: bool = False) -> None:
        """A `withdrawn` field keeps its number, and no later frame is placed on it."""
        field = len(self._fields)
        neighbours = {each.field: move_of(each, self._um_per_px) for each in position.overlaps}
        for other, move in neighbours.items():
            self._fields[other].neighbours[field] = move.back()
        sightings = np.frombuffer(footprint.sightings, SIGHTING)
        self._fields.append(_Field(footprint.shape, sightings, neighbours, withdrawn))
        if not withdrawn:
            self._index.add(field, np.frombuffer(footprint.landmarks, LANDMARK))

    def shape_of(self, field: int) -> tuple[int, ...]:
        """Of its texture."""
        return self._fields[field].shape

    def forget(self, field: int, nuclei: np.ndarray, only_in: int | None = None) -> None:
        """These of a field's nuclei, (n, 2) in its pixels, no longer make a repeat.

        That is so in it and in all its neighbours, or `only_in` one of them.
        """
        scale = texture_scale(self._um_per_px)
        places = as_places(nuclei) * self._um_per_px / scale
        moves = {field: Move(0), **self._fields[field].neighbours}
        for other in moves if only_in is None else [only_in]:
            seen, move = self._fields[other], moves[other]
            apart = abs(seen.sightings["at"][:, None] - move.turn * places - move.shift)
            seen.sightings = seen.sightings[~(apart * scale <= SAME_NUCLEUS_UM).any(axis=1)]

    def place(self, frame: FrameLandmarks) -> Placement:
        found = self._overlaps(frame)
        # A neighbour's neighbours may overlap this frame by too little to be recognised.
        moves = {
            other: move.then(onward)
            for field, move in found.items()
            for other, onward in self._fields[field].neighbours.items()
            if not self._fields[other].withdrawn
        } | found
        overlaps = (overlap_of(field, move, self._um_per_px) for field, move in found.items())
        return Placement(frame, tuple(overlaps), moves, self._new_share(frame, moves))

    def holds(self, frame: FrameLandmarks) -> bool:
        """Whether so much of the frame lies on one of the fields that it is of the same slide."""
        for field, move in self._overlaps(frame).items():
            least: float = MIN_IDENTIFYING_BLOCKS
            if abs(move.shift) < BLOCK_PX:
                least = max(least, MIN_UNSHIFTED_SHARE * frame.texture.size / BLOCK_PX**2)
            if agreeing_blocks(frame.texture, self._fetch(field).decoded_texture(), move) >= least:
                return True
        return False

    def recognise(
        self, placement: Placement, nuclei: np.ndarray, outdated: Outdated | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which nuclei, (n, 2) in the frame's pixels, were found before, and their `SIGHTING`s.

        Lying in an overlap does not make a repeat: a nucleus that was missed there counts now.
        """
        scale = texture_scale(self._um_per_px)
        repeats, sightings = np.zeros(len(nuclei), bool), np.zeros(len(nuclei), SIGHTING)
        sightings["at"] = as_places(nuclei) * self._um_per_px / scale
        for field, move in placement.moves.items():
            earlier = self._fields[field].sightings
            if outdated:
                earlier = earlier[~outdated(field, (earlier["at"] - move.shift) / move.turn)]
            if not (len(earlier) and len(nuclei)):
                continue
            apart = abs(move.turn * sightings["at"][:, None] + move.shift - earlier["at"])
            nearest = apart.argmin(axis=1)
            mutual = apart.argmin(axis=0)[nearest] == np.arange(len(nuclei))
            same = mutual & (apart.min(axis=1) * scale <= SAME_NUCLEUS_UM)
            repeats |= same
            for name in ("whole", "tally_bits"):
                sightings[name][same] |= earlier[name][nearest[same]]
        return repeats, sightings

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

    def _overlaps(self, frame: FrameLandmarks) -> dict[int, Move]:
        found: dict[int, Move] = {}
        refuted = 0
        for candidate in islice(
            self._index.candidates(frame.landmarks, frame.probes), MAX_CANDIDATES
        ):
            if candidate.field in found:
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
