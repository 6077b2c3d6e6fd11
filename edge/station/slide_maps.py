"""The reviewer's map of a stored slide: what lies where on it, and its tiles."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.base.errors import CallError, DamageError, NotStoredError
from edge.base.i18n import _
from edge.base.recent import Recent
from edge.imaging.map_tiles import MapTile, TileKey, Tiler
from edge.imaging.mosaic import Box, Mosaic, Piece, packed
from edge.imaging.registration.move import Move
from edge.rules.gallery import Suspicion
from edge.rules.ledger import FrameState
from edge.store.layouts import KINDS, Layout
from edge.store.records import StoredSlide
from edge.store.store import Store

# A map stays in use while its slide is scanned further, until its viewer asks for the new one.
MAPS_KEPT = 3
# How long a request draws before it answers with a draft.
PATIENCE_S = 0.4
# Below any field, however often that was taken again.
_GAP_RANK = -100


class MapOutdatedError(CallError):
    """The slide has been corrected since that map was made, or the map is no longer kept."""


@dataclass(frozen=True, slots=True)
class Flag:
    cell_id: int
    suspicion: Suspicion
    abnormality: float
    at: complex


class StitchedSlide:
    """A slide as it stood, with places as x + iy µm. Withdrawn frames are no part of it.

    Its `parts` stand side by side, since nobody knows how they lie to each other. `flags` are the
    most suspicious first. Only the open `gaps` whose place is known are on it.
    """

    def __init__(
        self, slide: StoredSlide, layout: Layout, states: Mapping[int, FrameState]
    ) -> None:
        self.version, self.um_per_px = version_of(slide), slide.um_per_px
        self.corrections = slide.history.corrections
        parts = _parts(layout, states, slide.um_per_px)
        boxes = {part: Box.around(Mosaic(pieces).corners) for part, pieces in parts.items()}
        shifts = packed(boxes)
        self.parts = [box.moved(shifts[part]) for part, box in boxes.items()]
        self.pieces = {
            piece.key: replace(piece, move=piece.move.then(Move(shifts[part])))
            for part, pieces in parts.items()
            for piece in pieces
        }
        self.mosaic = Mosaic([*self.pieces.values()])
        gaps = [n for n, state in states.items() if state.open_gap]
        self.gaps = [self.pieces[n] for n in gaps if n in self.pieces]
        self.gaps_left_off = len(gaps) - len(self.gaps)
        flags = [*self._flags(layout, states)]
        self.flags_left_off = flags.count(None)
        self.flags = sorted(
            filter(None, flags), key=lambda flag: (KINDS.index(flag.suspicion), -flag.abnormality)
        )

    def place_of(self, field_id: int, x: float, y: float) -> complex | None:
        """Of a pixel of a field's source image, if that field is on the map."""
        piece = self.pieces.get(field_id)
        return piece.move.apply(complex(x, y) * self.um_per_px) if piece else None

    def _flags(self, layout: Layout, states: Mapping[int, FrameState]) -> Iterator[Flag | None]:
        for field_id, outline in layout.outlines.items():
            cells = _counted(outline.cells, states.get(field_id))
            for cell_id, x, y, abnormality, kind in cells.tolist():
                if KINDS[kind] is not Suspicion.UNFLAGGED:
                    at = self.place_of(field_id, x, y)
                    yield None if at is None else Flag(cell_id, KINDS[kind], abnormality, at)


def version_of(slide: StoredSlide) -> str:
    stands = slide.uid, slide.frame_count, slide.history.corrections
    return hashlib.sha256(ascii(stands).encode()).hexdigest()[:16]


def _counted(cells: np.ndarray, state: FrameState | None) -> np.ndarray:
    return cells[~np.isin(np.arange(len(cells)), state.dropped)] if state else cells


def _parts(
    layout: Layout, states: Mapping[int, FrameState], um_per_px: float
) -> dict[int, list[Piece]]:
    """What is to be drawn, by its part of the slide. The part with most pieces is the first."""
    plain, ranks = FrameState(), dict[int, int]()
    kept = {n: each for n, each in layout.outlines.items() if not states.get(n, plain).withdrawn}
    for field_id, outline in reversed(kept.items()):
        for softer in (layout.frame_ids[at] for at in outline.replaces):
            rank = min(ranks.get(softer, 0), ranks.get(field_id, 0) - 1)
            ranks[softer] = max(rank, _GAP_RANK + 1)
    sound = {n for n, outline in kept.items() if outline.screened and not outline.wrong_scale}
    parts: dict[int, list[Piece]] = {layout.places[n].part: [] for n in sorted(sound)}
    for n, outline in kept.items():
        place, state = layout.places[n], states.get(n)
        if n in sound or (state and state.open_gap and place.part in parts):
            # The most suspicious come last, and so win where two cells want the same pixels.
            cells = _counted(outline.cells, state)
            cells = cells[cells["abnormality"].argsort()]
            nuclei = ((cells["x"] + 1j * cells["y"]) * um_per_px).tolist()
            size = complex(outline.width, outline.height) * um_per_px
            rank = ranks.get(n, 0) if n in sound else _GAP_RANK
            parts[place.part].append(Piece(n, size, place.move, rank, tuple(nuclei)))
    return dict(sorted(parts.items(), key=lambda part: -len(part[1])))


class SlideMaps:
    """All that it keeps is in memory, and bounded."""

    def __init__(self, store: Store) -> None:
        self._store, self._kept = store, Recent[StitchedSlide](MAPS_KEPT)
        self._tiler = Tiler(self._jpeg)

    def latest(self, slide_id: int) -> StitchedSlide:
        self._tiler.try_damaged_again()
        with self._store.snapshot():
            slide = self._store.slides.stored(slide_id)
            return self._kept.made((slide_id, version_of(slide)), partial(self._made, slide))

    def as_shown(self, slide_id: int, version: str) -> StitchedSlide:
        """One that `latest` gave. After a correction it may show another patient's fields."""
        kept = self._kept.get((slide_id, version))
        if kept is None or kept.corrections != self._store.slides.history(slide_id).corrections:
            raise MapOutdatedError(_("This slide has changed: open its map again."))
        return kept

    def is_latest(self, slide_id: int, shown: StitchedSlide) -> bool:
        return shown.version == version_of(self._store.slides.stored(slide_id))

    def tile(self, shown: StitchedSlide, key: TileKey, patience_s: float = PATIENCE_S) -> MapTile:
        with self._store.connected():
            return self._tiler.tile(shown.mosaic, shown.version, key, patience_s)

    def has_damage(self, shown: StitchedSlide) -> bool:
        """Whether a picture of it has been found damaged, and drawn as stripes."""
        return any(key in shown.pieces for key in self._tiler.damaged)

    def _made(self, slide: StoredSlide) -> StitchedSlide:
        return StitchedSlide(
            slide, self._store.layouts.of(slide), self._store.frames.states(slide.id)
        )

    def _jpeg(self, field_id: int) -> bytes | None:
        try:
            return self._store.pictures.field(field_id).jpeg
        except (DamageError, NotStoredError):
            return None
