"""The most suspicious cells at a few depths, through which the reviewer can focus."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.base.errors import DamageError
from edge.imaging.crops import crop_nucleus
from edge.imaging.jpeg import jpeg_of, steps_to_keep
from edge.imaging.pixels import Pixels
from edge.imaging.registration.move import Move
from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.imaging.shown_crops import restored_field
from edge.scanning.live.capturing import Capturing
from edge.scanning.motor.bearings import Bearings
from edge.scanning.scan import Scan
from edge.store.records import StoredCell
from edge.store.slide_record import FocalPlane

CELLS = 12
# A nucleus is some 5 µm thick, and a cluster twice that.
OFFSETS_UM = (-4.0, -2.0, 0.0, 2.0, 4.0)
# The cell is known by so much of its stored picture, which must fit this well, so near to where
# it should be.
KNOWN_BY_UM, MIN_CORRELATION, MAX_OFF_UM = 28.0, 0.8, 60.0
# A nucleus that is nearer to a better ranked one than this shows in that one's planes.
SAME_CELL_UM = 20.0


def take_focal_planes(scan: Scan, bearings: Bearings, capturing: Capturing) -> None:
    """Once every field is screened. A cell that is not found again gets none."""
    optics = bearings.optics
    done, um_per_px = scan.store.focal_planes.cells(scan.slide_id), scan.setup.um_per_px
    for cell_id, at, turns, known in _most_suspicious(scan, bearings, capturing):
        corner = at - optics.size_um / 2
        if cell_id in done or not bearings.reaches(corner):
            continue
        frame = bearings.sight(corner, refocus=True).frame
        if not (frame.views and frame.landmarks and frame.tracked):
            continue
        # One cell can look like another patient's. The field around it cannot.
        if not capturing.map.locate(frame.landmarks, frame.tracked).overlaps_found:
            continue
        if (found := _find(np.rot90(frame.views.pixels, turns), known, um_per_px)) is None:
            continue
        planes, place, z = [], optics.carriage.at, optics.carriage.z
        for offset in OFFSETS_UM:
            if views := optics.frame(place, z + offset).views:
                crop = crop_nucleus(np.rot90(views.pixels, turns), *found, WHOLE_CELL_UM, um_per_px)
                jpeg = jpeg_of(np.ascontiguousarray(crop), steps_to_keep(um_per_px))
                planes.append(FocalPlane(round(optics.carriage.z - z, 2), um_per_px, jpeg))
        if len({plane.offset_um for plane in planes}) == len(OFFSETS_UM):
            scan.store.focal_planes.add(scan.slide_id, cell_id, planes)


def _most_suspicious(
    scan: Scan, bearings: Bearings, capturing: Capturing
) -> Iterator[tuple[int, complex, int, Pixels]]:
    """Each one's number, its place, the quarter turns that bring the view to lie as its field
    does, and the middle of its picture."""
    taken = list[complex]()
    store, um_per_px = scan.store, scan.setup.um_per_px
    for found in store.frames.cells(store.frames.ranking(scan.slide_id)[: 2 * CELLS]):
        move = _field_place(scan, found, bearings, capturing)
        if not (move and found.cell.flagged and isinstance(found.id, int)) or len(taken) == CELLS:
            continue
        at = move.apply(complex(found.cell.x, found.cell.y) * um_per_px)
        try:
            picture, crop = store.pictures.field(found.field_id), store.pictures.crop(found.id)
        except DamageError:
            continue
        if all(abs(at - other) > SAME_CELL_UM for other in taken):
            taken.append(at)
            x, y = found.cell.x, found.cell.y
            pixels = np.asarray(restored_field(picture, [(x, y, crop)], 1, um_per_px))
            known = crop_nucleus(pixels, x, y, KNOWN_BY_UM, um_per_px)
            yield found.id, at, round(np.angle(move.turn) / (np.pi / 2)), known


def _field_place(
    scan: Scan, found: StoredCell, bearings: Bearings, capturing: Capturing
) -> Move | None:
    here = bearings.tracked(0)
    field = scan.store.frames.record(scan.slide_id, found.field_id, pictures=False).field
    if field and (tracked := field.position.tracked) and tracked.run == here.run:
        return Move(tracked.at)
    number = scan.store.frames.field_ids(scan.slide_id).index(found.field_id)
    return capturing.map.stored_place(number, here)


def _find(pixels: np.ndarray, known: Pixels, um_per_px: float) -> tuple[int, int] | None:
    if min(pixels.shape[:2]) < len(known):
        return None
    green = np.ascontiguousarray(pixels[..., 1]), np.ascontiguousarray(known[..., 1])
    _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(*green, cv2.TM_CCOEFF_NORMED))
    x, y = x + len(known) // 2, y + len(known) // 2
    off_um = abs(complex(x, y) - complex(*pixels.shape[1::-1]) / 2) * um_per_px
    return (x, y) if best >= MIN_CORRELATION and off_um < MAX_OFF_UM else None
