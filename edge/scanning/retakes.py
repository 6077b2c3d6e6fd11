"""A field taken again in better focus: its cells take the place of those seen before."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from edge.base.errors import DamageError
from edge.base.memory import give_back_after
from edge.imaging.frame_checks import sharpness
from edge.imaging.pixels import Plane
from edge.imaging.registration.move import Move
from edge.imaging.registration.nearest import nearest
from edge.imaging.registration.texture import texture_scale
from edge.imaging.views import Views
from edge.rules.familiarity import COLOURS_SWAPPED_ABOVE
from edge.rules.tally import Replaced
from edge.scanning.field_map import Placement
from edge.scanning.progress import Progress
from edge.scanning.slide_map import SAME_NUCLEUS_UM

# A neighbour that overlaps by less is no retake.
MIN_SHARED = 0.5
# The same view again measures 0.95 to 1.02 times as sharp, and 0.5 µm less defocus 1.1 to 1.3.
MIN_GAIN = 1.08
# A cell may lie so much nearer to the edge than it did, and still be seen as well.
EDGE_SLACK_UM = 2.0


def _part(grey: Plane, shape: tuple[int, ...], rows: slice, columns: slice) -> Plane:
    """What those rows and columns of a texture of that `shape` show."""
    down, across = np.divide(grey.shape, shape)
    return grey[
        round(rows.start * down) : round(rows.stop * down),
        round(columns.start * across) : round(columns.stop * across),
    ]


def softer_fields(progress: Progress, placement: Placement, views: Views) -> tuple[int, ...]:
    """The fields of which this frame is a retake, if it is clearly sharper than all of them.

    The right colours count for more than any focus.
    """
    if placement.overlaps_found and views.appearance.swapped > COLOURS_SWAPPED_ABOVE:
        return ()
    shape, fields = views.texture.shape, []
    for overlap in placement.overlaps_found:
        move, theirs = placement.moves[overlap.field], progress.map.shape_of(overlap.field)
        here = _part(views.grey, shape, *move.shared(shape, theirs))
        if here.size < MIN_SHARED * views.grey.size:
            continue
        at, before = progress.fields[overlap.field], 0.0
        with suppress(DamageError):  # A picture that has been damaged since is worse than any.
            if at not in progress.ledger.swapped:
                give_back_after(views.width * views.height)
                old = progress.kept_views(at).grey
                before = sharpness(_part(old, theirs, *move.back().shared(theirs, shape)))
        if sharpness(here) < MIN_GAIN * before:
            return ()
        fields.append(overlap.field)
    return tuple(fields)


@dataclass(frozen=True, eq=False)
class _Earlier:
    """A field's cells that still count: their numbers, and their places in the new texture."""

    cells: np.ndarray
    at: np.ndarray
    to_edge_um: np.ndarray
    second_look: np.ndarray


class Retake:
    """`replaces` has the earlier cells that the frame shows at least as whole as they were seen."""

    def __init__(
        self,
        progress: Progress,
        placement: Placement,
        softer: tuple[int, ...],
        views: Views,
        crop_um: float,
    ) -> None:
        self._softer, self._scale = softer, texture_scale(views.um_per_px)
        self._views = views
        earlier = {f: self._earlier(progress, f, move) for f, move in placement.moves.items()}
        gone = {
            field: self._to_edge_um(earlier[field].at)
            >= np.minimum(crop_um / 2, earlier[field].to_edge_um - EDGE_SLACK_UM)
            for field in softer
        }
        self._gone = np.concatenate([earlier[field].at[gone[field]] for field in softer])
        # Another field's second look at such a cell adds to it, and goes with it.
        for field in earlier.keys() - gone.keys():
            gone[field] = earlier[field].second_look & self._near(earlier[field].at, self._gone)
        self._kept = np.concatenate([earlier[field].at[~gone[field]] for field in earlier])
        self.replaces = tuple(
            Replaced(progress.fields[field], tuple(earlier[field].cells[gone[field]].tolist()))
            for field in sorted(gone)
            if gone[field].any() or field in softer
        )

    def outdates(self, field: int, places: np.ndarray) -> np.ndarray:
        """Which of a field's sightings, at these places of the new texture, make no repeat."""
        stale = np.full(len(places), field in self._softer) | self._near(places, self._gone)
        return np.asarray(stale & ~self._near(places, self._kept))

    def _earlier(self, progress: Progress, field: int, move: Move) -> _Earlier:
        stored, dropped = progress.stored_field(field), progress.dropped_from(field)
        numbers = [n for n in range(len(stored.cells)) if n not in dropped]
        cells = [stored.cells[n].cell for n in numbers]
        um = np.array([complex(cell.x, cell.y) for cell in cells], complex) * stored.um_per_px
        width, height = stored.width * stored.um_per_px, stored.height * stored.um_per_px
        return _Earlier(
            np.array(numbers, int),
            (um / self._scale - move.shift) / move.turn,
            np.minimum.reduce([um.real, um.imag, width - um.real, height - um.imag]),
            np.array([cell.second_look for cell in cells], bool),
        )

    def _to_edge_um(self, at: np.ndarray) -> np.ndarray:
        px = at * self._scale / self._views.um_per_px
        return self._views.to_edge_um(np.column_stack([px.real, px.imag]))

    def _near(self, places: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.asarray(nearest(places, others)[1] * self._scale <= SAME_NUCLEUS_UM)
