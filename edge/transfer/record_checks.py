"""What a record from elsewhere must meet, beyond its types, so that the pages can show it.

Each check raises ValueError.
"""

import io
import re
from datetime import datetime
from functools import lru_cache

from PIL import Image

from edge.base.records import Status
from edge.bundle.manifest import parse_manifest
from edge.imaging.pixels import MAX_MEGAPIXELS
from edge.imaging.scaling import MAX_UM_PER_PX, MIN_UM_PER_PX
from edge.rules.tally import Effect
from edge.store.slide_record import FrameRecord, ScanRecord, SlideCopy


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


@lru_cache(1)
def _classes_in(manifest: str) -> frozenset[str]:
    return frozenset(parse_manifest(manifest.encode()).classes)


def check_scan(uid: str, scan: ScanRecord) -> None:
    _require(re.fullmatch("[0-9a-f]{32}", uid), "its uid is malformed")
    _require(re.fullmatch("[0-9a-f]{64}", scan.slide.bundle), "its bundle is malformed")
    _classes_in(scan.manifest)
    _check_scale(scan.um_per_px)
    datetime.fromisoformat(scan.started_at)


def checked_frame(copy: SlideCopy, at: int, fields_before: int) -> FrameRecord:
    record = copy.frame(at)
    frame, field = record.frame, record.field
    _require(record.key == copy.record.frames[at], "it is another slide's frame")
    effect, screened = record.effect or Effect(), frame.status is Status.SCREENED
    _require((screened or effect.gap) == bool(field), "a field lacks its pictures")
    _require(screened or not frame.cells, "a frame that was set aside has cells")
    classes = _classes_in(copy.record.scan.manifest) if copy.record.scan else None
    votes = (vote for cell in frame.cells for vote in cell.members.values())
    _require(
        all(vote.keys() == classes for vote in votes), "a vote is not for its bundle's classes"
    )
    if record.effect:
        _check_effect(effect, at, len(frame.cells))
    _require(len(frame.cells) == len(field.crops if field else ()), "a cell lacks its crop")
    if field:
        picture = field.picture
        _require(min(picture.source_width, picture.source_height) > 0, "a field has no size")
        overlapped = (overlap.field for overlap in field.position.overlaps)
        _require(all(0 <= n < fields_before for n in overlapped), "it overlaps no earlier field")
        _check_jpeg(picture.jpeg)
        for crop in field.crops:
            if crop.jpeg:
                _check_jpeg(crop.jpeg)
                _check_scale(crop.um_per_px)
        for stack in field.stacks:
            _require(0 <= stack.cell < len(frame.cells), "focal planes are of no cell")
            for plane in stack.planes:
                _check_jpeg(plane.jpeg)
                _check_scale(plane.um_per_px)
    return record


def _check_effect(effect: Effect, at: int, cells: int) -> None:
    _require(len(effect.cells) == cells, "its cells are miscounted")
    named = [n for cover in effect.covers for n in (cover.gap, cover.by)]
    _require(all(0 <= n <= at for n in named), "it covers no earlier frame")
    shares = [share for cover in effect.covers for share in vars(cover.box).values()]
    _require(all(0 <= share <= 1 for share in shares), "it covers more than a frame")
    _require(all(0 <= r.frame < at for r in effect.replaces), "it replaces no earlier frame")


def _check_scale(um_per_px: float) -> None:
    _require(MIN_UM_PER_PX <= um_per_px <= MAX_UM_PER_PX, "a scale is out of range")


def _check_jpeg(jpeg: bytes) -> None:
    if not jpeg:
        return
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            pixels = picture.width * picture.height
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError("a picture is not a JPEG") from error
    _require(pixels <= MAX_MEGAPIXELS * 1e6, "a picture is too large")
