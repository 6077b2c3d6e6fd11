"""Copying a slide from a parcel or a backup into the store, within the caller's transaction.

Each row is read back as the pages will read it, so that a bad one is refused here (ValueError).
"""

import io
import json
import re
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

from PIL import Image

from edge.base.records import Cell, Status
from edge.base.typed_json import from_json
from edge.bundle.manifest import parse_manifest
from edge.imaging.decoding import MAX_MEGAPIXELS
from edge.imaging.scaling import known_scale
from edge.scanning.scan import MAX_SLIDE_ID_LENGTH, checked_slide_id
from edge.store import chain, gallery, results
from edge.transfer.parcel import ROW_NUMBERS, Row
from edge.transfer.parcel_reader import PackedFrame, PackedScan, Parcel

# What a later parcel of the same slide may change.
_PROGRESS = (
    *("outcome", "score", "cell_count", "flagged_count", "area_mm2"),
    *("complete", "adequate", "unfamiliar", "unfamiliar_reason", "tally"),
)


def _require(holds: object, complaint: str) -> None:
    if not holds:
        raise ValueError(complaint)


def _insert(db: sqlite3.Connection, table: str, row: Row, **numbers: int) -> int:
    """Only the schema's own column names reach the SQL."""
    known = [column["name"] for column in db.execute(f"PRAGMA table_info({table})")]
    values = {name: row[name] for name in known if name in row and name not in ROW_NUMBERS}
    values |= numbers
    marks = ", ".join("?" * len(values))
    added = db.execute(
        f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]
    )
    return added.lastrowid or 0


def _free_name(db: sqlite3.Connection, uid: str, slide: str) -> str:
    """Two rigs may each have an S1. The second keeps its ID, with part of its uid after it."""
    name, mark = checked_slide_id(slide), f" ({uid[:6]})"
    return name[: MAX_SLIDE_ID_LENGTH - len(mark)] + mark if results.is_stored(db, name) else name


def add_slide(db: sqlite3.Connection, uid: str, slide: str, scan: PackedScan, sealed: bool) -> int:
    """With none of its frames yet."""
    _require(re.fullmatch("[0-9a-f]{32}", uid), "its uid is malformed")
    manifest, identity = scan.bundle["manifest"], scan.bundle["identity"]
    _require(re.fullmatch("[0-9a-f]{64}", identity), "its bundle is malformed")
    parse_manifest(manifest.encode())
    results.add_bundle(db, identity, manifest)
    own = {"uid": uid, "slide": _free_name(db, uid, slide), "bundle": identity, "sealed": sealed}
    slide_id = _insert(db, "slides", scan.slide | own)
    _insert(db, "received_slides", {}, slide_id=slide_id)
    for calibration in scan.calibrations:
        _insert(db, "slide_calibrations", calibration, slide_id=slide_id)
    chain.enter_all(db, slide_id)
    stored = gallery.stored_slide(db, slide_id)
    known_scale(stored.um_per_px)
    datetime.fromisoformat(stored.started_at)
    return slide_id


def is_received(db: sqlite3.Connection, slide_id: int) -> bool:
    query = "SELECT 1 FROM received_slides WHERE slide_id = ?"
    return db.execute(query, (slide_id,)).fetchone() is not None


def catch_up(
    db: sqlite3.Connection, slide_id: int, parcel: Parcel, number: int, scan: PackedScan
) -> bool:
    """Add the frames that this store's copy lacks. Says whether anything changed."""
    if not is_received(db, slide_id):
        return False
    before = gallery.stored_slide(db, slide_id)
    held = sum(before.frames.values())
    if scan.frames < held or (scan.frames == held and not scan.slide["complete"]):
        return False
    if held:
        (digest,) = db.execute(
            "SELECT digest FROM frames WHERE slide_id = ? ORDER BY id DESC LIMIT 1", (slide_id,)
        ).fetchone()
        _require(parcel.frame(number, held - 1).frame["digest"] == digest, "it is another scan")
    add_frames(db, slide_id, scan, (parcel.frame(number, at) for at in range(held, scan.frames)))
    if before.resumable:  # Restored from a backup, and scanned on elsewhere since.
        results.seal_slide(db, slide_id)
    return gallery.stored_slide(db, slide_id) != before


def add_frames(
    db: sqlite3.Connection, slide_id: int, scan: PackedScan, frames: Iterable[PackedFrame]
) -> None:
    """The last frames of the scan, and the slide as it stands with them."""
    changes = ", ".join(f"{column} = ?" for column in _PROGRESS)
    values = [({"unfamiliar_reason": None} | scan.slide)[column] for column in _PROGRESS]
    for frame in frames:
        _add_frame(db, slide_id, frame)
    with results.changing(db, slide_id):
        db.execute(f"UPDATE slides SET {changes} WHERE id = ?", [*values, slide_id])


def _add_frame(db: sqlite3.Connection, slide_id: int, packed: PackedFrame) -> None:
    with results.changing(db, slide_id):  # A new field outdates a sign-off on the worklist.
        frame_id = _insert(db, "frames", packed.frame, slide_id=slide_id)
    if Status(packed.frame["status"]) is not Status.SCREENED:
        _require(not packed.cells and not packed.fields, "a frame that was set aside has cells")
        results.enter_frame(db, slide_id, frame_id)
        return
    (field,) = packed.fields
    _insert(db, "fields", _with_jpeg(field), frame_id=frame_id)
    for cell, crop in zip(packed.cells, packed.crops, strict=True):
        cell_id = _insert(db, "cells", cell, frame_id=frame_id)
        _insert(db, "crops", _with_jpeg(crop), cell_id=cell_id)
    results.enter_frame(db, slide_id, frame_id)
    stored = gallery.stored_field(db, frame_id)
    _require(min(stored.width, stored.height) > 0, "a field has no size")
    for found in stored.cells:
        known_scale(gallery.crop_of(db, found.id)[1])
        from_json(Cell, json.loads(json.dumps(asdict(found.cell))))


def _with_jpeg(row: Row) -> Row:
    try:
        with Image.open(io.BytesIO(from_json(bytes, row["jpeg"])), formats=["JPEG"]) as picture:
            _require(
                picture.width * picture.height <= MAX_MEGAPIXELS * 1e6, "a picture is too large"
            )
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError("a picture is not a JPEG") from error
    return row
