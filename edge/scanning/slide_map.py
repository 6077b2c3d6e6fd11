"""The ground that a scan has covered: where a new frame overlaps it, and which cells it repeats.

Fields are linked in pairs and not placed on one map, so errors do not add up along a sweep, and
the stage may jump anywhere.
"""

import io
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
from PIL import Image

from edge.imaging.registration.index import Candidate, LandmarkIndex
from edge.imaging.registration.landmarks import LANDMARK, MIN_DEPTH, find_landmarks
from edge.imaging.registration.move import Move, as_places
from edge.imaging.registration.texture import Texture, agreeing_blocks, texture_scale

# A nucleus that a field showed, in texture pixels; whether no edge has cut it; what it counted as.
SIGHTING = np.dtype([("at", "<c8"), ("whole", "?"), ("marks", "<u4")])
LINK = np.dtype([("field", "<i4"), ("shift", "<c8"), ("turn", "<c8")])

# Leads are tested, best first, until so many have proved false.
MAX_FALSE_LEADS = 6
MAX_LEADS = 60
# A true lead puts nearly all of a field's landmarks on dark spots, and a false one about a quarter.
MIN_DARK_SHARE = 0.5
# One leukocyte is much like another, and fills up to four blocks.
MIN_BLOCKS = 8
# Under this share of new ground, a strip thinner than a nucleus, a frame is a duplicate.
MIN_NEW_SHARE = 0.02
# About the radius of an intermediate cell's nucleus.
SAME_NUCLEUS_UM = 4.5
TEXTURE_QUALITY = 80


@dataclass(frozen=True)
class Footprint:
    """What is kept of a field to register later frames against."""

    landmarks: bytes
    sightings: bytes
    links: bytes
    texture: bytes


class Landscape:
    """All that placing a frame needs of it, which is worked out with no other frame in mind."""

    def __init__(self, texture: Texture) -> None:
        self.texture = texture
        self.landmarks, self.probes = find_landmarks(texture)
        jpeg, levels = io.BytesIO(), (texture.astype(np.int16) + 128).astype(np.uint8)
        Image.fromarray(levels).save(jpeg, "JPEG", quality=TEXTURE_QUALITY)
        self.jpeg = jpeg.getvalue()


@dataclass(frozen=True, eq=False)
class Placement:
    """`overlaps` has the move to each field that a frame overlaps; `links` those borne out."""

    landscape: Landscape
    links: dict[int, Move]
    overlaps: dict[int, Move]
    new_share: float

    @property
    def is_duplicate(self) -> bool:
        return self.new_share < MIN_NEW_SHARE

    def footprint(self, sightings: np.ndarray) -> Footprint:
        links = np.array([(field, m.shift, m.turn) for field, m in self.links.items()], LINK)
        landmarks, jpeg = self.landscape.landmarks, self.landscape.jpeg
        return Footprint(landmarks.tobytes(), sightings.tobytes(), links.tobytes(), jpeg)


@dataclass(frozen=True, eq=False, slots=True)
class _Field:
    shape: tuple[int, ...]
    sightings: np.ndarray
    links: dict[int, Move]


def _is_plausible(lead: Candidate, texture: Texture) -> bool:
    """A first test, which spares most false leads the fetching of their field's texture."""
    at = (lead.places - lead.move.shift) / lead.move.turn + (0.5 + 0.5j)
    x, y, (rows, columns) = at.real, at.imag, texture.shape
    inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
    depths = texture[y[inside].astype(int), x[inside].astype(int)]
    return bool(np.count_nonzero(depths >= MIN_DEPTH - 1) >= MIN_DARK_SHARE * len(depths))


class Ground:
    """Textures are not held in memory: `fetch_texture` gives that of a field's footprint."""

    def __init__(self, um_per_px: float, fetch_texture: Callable[[int], bytes]) -> None:
        self._um_per_px, self._fetch_texture = um_per_px, fetch_texture
        self._index = LandmarkIndex()
        self._fields: dict[int, _Field] = {}

    def add(self, field: int, footprint: Footprint) -> None:
        links = {
            other: Move(*move) for other, *move in np.frombuffer(footprint.links, LINK).tolist()
        }
        for other, move in links.items():
            self._fields[other].links[field] = move.back()
        shape = Image.open(io.BytesIO(footprint.texture)).size[::-1]
        self._fields[field] = _Field(shape, np.frombuffer(footprint.sightings, SIGHTING), links)
        self._index.add(field, np.frombuffer(footprint.landmarks, LANDMARK))

    def place(self, landscape: Landscape) -> Placement:
        texture = landscape.texture
        links: dict[int, Move] = {}
        false_leads = 0
        for lead in islice(
            self._index.candidates(landscape.landmarks, landscape.probes), MAX_LEADS
        ):
            if lead.field in links:
                continue
            if _is_plausible(lead, texture) and (
                agreeing_blocks(texture, self._texture(lead.field), lead.move) >= MIN_BLOCKS
            ):
                links[lead.field] = lead.move
            elif (false_leads := false_leads + 1) == MAX_FALSE_LEADS:
                break
        # A neighbour's neighbours may overlap this frame by too little to be recognised.
        overlaps = {
            other: move.then(onward)
            for field, move in links.items()
            for other, onward in self._fields[field].links.items()
        } | links
        unseen = np.ones(texture.shape, bool)
        for field, move in overlaps.items():
            unseen[move.shared(texture.shape, self._fields[field].shape)] = False
        return Placement(landscape, links, overlaps, float(unseen.mean()))

    def recognise(self, placement: Placement, nuclei: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which nuclei, (n, 2) in the frame's pixels, were found before, and their `SIGHTING`s.

        Lying on old ground does not make a repeat: a nucleus that was missed there counts now.
        """
        scale = texture_scale(self._um_per_px)
        repeats, sightings = np.zeros(len(nuclei), bool), np.zeros(len(nuclei), SIGHTING)
        sightings["at"] = as_places(nuclei) * self._um_per_px / scale
        for field, move in placement.overlaps.items():
            earlier = self._fields[field].sightings
            if not (len(earlier) and len(nuclei)):
                continue
            apart = abs(move.turn * sightings["at"][:, None] + move.shift - earlier["at"])
            nearest = apart.argmin(axis=1)
            mutual = apart.argmin(axis=0)[nearest] == np.arange(len(nuclei))
            same = mutual & (apart.min(axis=1) * scale <= SAME_NUCLEUS_UM)
            repeats |= same
            sightings["whole"][same] |= earlier["whole"][nearest[same]]
            sightings["marks"][same] |= earlier["marks"][nearest[same]]
        return repeats, sightings

    def _texture(self, field: int) -> Texture:
        levels = np.asarray(Image.open(io.BytesIO(self._fetch_texture(field))), np.int16)
        return (levels - 128).astype(np.int8)
