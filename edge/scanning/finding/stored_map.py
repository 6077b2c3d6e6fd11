"""A stored slide's fields, made recognisable again from their pictures.

Only a slide that is still being scanned has footprints, so none is relied on.
"""

import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from edge.base.errors import CallError, DamageError, NotStoredError
from edge.base.i18n import _
from edge.base.recent import Recent
from edge.imaging.jpeg import picture_in
from edge.imaging.registration.index import LandmarkIndex
from edge.imaging.registration.landmarks import find_landmarks
from edge.imaging.registration.layout import Place, corners
from edge.imaging.registration.move import Move
from edge.imaging.views import Views
from edge.scanning.finding.matching import Textures, detail_um, in_um
from edge.store.records import StoredCell, StoredSlide
from edge.store.store import Store

# The pictures that are kept at hand, in pixels: some fifty fields, and under 30 MB.
KEPT_PX = 16_000_000
# So many fields around a place are read before the others.
FAVOURED_FIELDS = 30
# Taking every field this far round the slide's list spreads those read so far evenly over it.
GOLDEN_SHARE = 0.6180339887
# A view is compared with so many of the fields that its landmarks suggest.
MAX_CANDIDATES = 6


@dataclass(frozen=True)
class Target:
    """A cell `at` so many µm from its field's corner, and `on_map` in that `part` of the map."""

    field: int
    at: complex
    part: int
    on_map: complex


class StoredMap:
    """Fields go by their numbers in the store. One thread may `read_next` while another looks.

    It is for a camera of `um_per_px`. Make it within the snapshot in which the slide was read.
    """

    def __init__(self, store: Store, slide: StoredSlide, um_per_px: float) -> None:
        self._store, self._slide_um_per_px = store, slide.um_per_px
        self.detail_um = detail_um(um_per_px)
        layout, states = store.layouts.of(slide), store.frames.states(slide.id)
        withdrawn = {n for n, state in states.items() if state.withdrawn}
        kept = {n: each for n, each in layout.outlines.items() if n not in withdrawn}
        self.places = {n: Place(layout.places[n].part, layout.places[n].move) for n in kept}
        sound = {n: each for n, each in kept.items() if each.screened and not each.wrong_scale}
        self._ids = list(sound)
        sizes = [complex(each.width, each.height) * slide.um_per_px for each in sound.values()]
        outlines = [corners(self.places[n].move, s) for n, s in zip(sound, sizes, strict=True)]
        self._corners = np.array(outlines, complex).reshape(-1, 4)
        self._parts = np.array([self.places[n].part for n in sound], int)
        self._unread = set(sound)
        spread = np.argsort(np.arange(len(sound)) * GOLDEN_SHARE % 1)
        self._queue = deque(self._ids[at] for at in spread)
        self._index, self._details_um = LandmarkIndex(), set[float]()
        self._kept = Recent[Textures](KEPT_PX, lambda textures: textures.grey.size)
        self._lock = threading.Lock()
        self.damaged: set[int] = set()

    @property
    def read_share(self) -> float:
        return 1 - len(self._unread) / len(self._ids) if self._ids else 1.0

    def target(self, found: StoredCell) -> Target:
        if (place := self.places.get(found.field_id)) is None:
            raise CallError(_("This cell's frame was withdrawn: it may be of another slide."))
        at = complex(found.cell.x, found.cell.y) * self._slide_um_per_px
        return Target(found.field_id, at, place.part, place.move.apply(at))

    def favour(self, part: int, at: complex) -> None:
        """Read the fields around this place next."""
        within = np.flatnonzero(self._parts == part)
        nearest = within[abs(self._corners[within].mean(axis=1) - at).argsort()[:FAVOURED_FIELDS]]
        with self._lock:
            self._queue.extendleft(
                n for at in nearest[::-1] if (n := self._ids[at]) in self._unread
            )

    def read_next(self) -> bool:
        """False once every field has been read."""
        with self._lock:
            while self._queue and self._queue[0] not in self._unread:
                self._queue.popleft()
            if not self._queue:
                return False
            field = self._queue[0]
        if textures := self._kept.get(field) or self._read(field):
            landmarks, _probes = find_landmarks(textures.at(self.detail_um))
            with self._lock:
                self._index.add(field, landmarks)
                self._details_um.add(max(self.detail_um, textures.detail_um))
        self._unread.discard(field)
        return True

    def textures(self, field: int) -> Textures | None:
        """None if its picture is damaged."""
        if not (textures := self._kept.get(field)) and (textures := self._read(field)):
            self._kept.put(field, textures)
        return textures

    def under(self, place: Place, size: complex) -> list[tuple[int, float]]:
        """The fields that a view overlaps, most first, with the share of the smaller of the two."""
        view, within = (
            np.array(corners(place.move, size)),
            np.flatnonzero(self._parts == place.part),
        )
        shared, own = np.ones(len(within)), np.ones(len(within))
        for axis in (np.real, np.imag):
            ours, theirs = axis(view), axis(self._corners[within])
            low, high = theirs.min(axis=1), theirs.max(axis=1)
            shared *= (np.minimum(high, ours.max()) - np.maximum(low, ours.min())).clip(0)
            own *= np.minimum(high - low, np.ptp(ours))
        shares = shared / own
        most_first = np.argsort(-shares)[: np.count_nonzero(shares)]
        return [(self._ids[within[at]], float(shares[at])) for at in most_first]

    def candidates(self, view: Textures) -> Iterator[tuple[int, Move]]:
        """Fields that it may lie on, among those read so far, each with the move in µm."""
        with self._lock:
            details_um = sorted(self._details_um)
        for detail in details_um:
            landmarks, probes = find_landmarks(view.at(detail))
            with self._lock:
                best = list(islice(self._index.candidates(landmarks, probes), MAX_CANDIDATES))
            yield from ((each.field, in_um(each.move)) for each in best)

    def _read(self, field: int) -> Textures | None:
        if field in self.damaged:
            return None
        try:
            picture = self._store.pictures.field(field)
            pixels = np.asarray(picture_in(picture.jpeg))
        except (DamageError, NotStoredError, OSError):
            self.damaged.add(field)
            return None
        return Textures.of(Views(pixels, picture.um_per_px))
