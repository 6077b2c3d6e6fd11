"""Bringing a slide's scan out of a backup, within the caller's transaction."""

import sqlite3
from contextlib import nullcontext

import numpy as np

from edge.base import locks
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.scanning.slide_map import LINK
from edge.store import checksums, gallery, progress, results
from edge.store.audit import PICTURES
from edge.store.database import folder_of
from edge.transfer import parcel, received_scan
from edge.transfer.dossier import Dossier
from edge.transfer.parcel_reader import PackedFrame, PackedScan


def restore_scan(
    db: sqlite3.Connection, slide_id: int | None, backup: sqlite3.Connection, theirs: Dossier
) -> tuple[int, list[str]]:
    """`slide_id` is None for a slide that is new here. Returns its number, and what was done."""
    rows, frames = parcel.scan_rows(backup, theirs)
    calibrations = tuple(map(dict, rows["calibrations"]))
    scan = PackedScan(dict(rows["bundle"]), dict(rows["slide"]), calibrations, len(frames))
    stored = theirs.stored
    if slide_id is None:
        slide_id = received_scan.add_slide(db, stored.uid, stored.slide.slide, scan, sealed=False)
        _extend(db, slide_id, backup, theirs, scan, frames)
        return slide_id, [_("Added.")]

    ours = gallery.stored_slide(db, slide_id)
    held = progress.frame_rows(db, ours.slide.slide)
    for mine, other in zip(held, frames, strict=False):
        if any(mine[column] != other[column] for column in ("source", "status", "digest")):
            raise CallError(
                "Its scan went on differently here and in the backup: restore that into an empty"
                " data folder to read both."
            )
    news = []
    if mended := _mend_pictures(db, slide_id, backup, stored.id):
        news.append(f"Damaged pictures replaced: {mended}.")
    finished_since = theirs.slide.complete and not ours.slide.complete
    if len(frames) > len(held) or (len(frames) == len(held) and finished_since):
        lock = locks.slide_lock(folder_of(db), ours.slide.slide)
        with lock if ours.resumable else nullcontext():
            _extend(db, slide_id, backup, theirs, scan, frames[len(held) :])
        news.append(_("More of its scan was added."))
    return slide_id, news


def _extend(
    db: sqlite3.Connection,
    slide_id: int,
    backup: sqlite3.Connection,
    theirs: Dossier,
    scan: PackedScan,
    frames: list[sqlite3.Row],
) -> None:
    received_scan.add_frames(db, slide_id, scan, (_packed(backup, frame) for frame in frames))
    if not gallery.stored_slide(db, slide_id).resumable:
        results.drop_footprints(db, slide_id)
    elif not (theirs.stored.resumable and _copy_footprints(db, slide_id, backup, theirs.stored.id)):
        results.seal_slide(db, slide_id)


def _packed(backup: sqlite3.Connection, frame: sqlite3.Row) -> PackedFrame:
    rows = parcel.frame_rows(backup, frame)
    fields, cells, crops = (tuple(map(dict, rows[part])) for part in ("fields", "cells", "crops"))
    return PackedFrame(dict(frame), fields, cells, crops)


def _copy_footprints(
    db: sqlite3.Connection, slide_id: int, backup: sqlite3.Connection, their_id: int
) -> bool:
    """Whether all could be had. Without them the results stand, but the scan cannot go on."""
    fields = gallery.field_numbers(backup, their_id), gallery.field_numbers(db, slide_id)
    ours = dict(zip(*fields, strict=True))
    for their_field, field in ours.items():
        if checksums.is_sound(db, "footprints", field):
            continue
        row = checksums.row_of(backup, "footprints", their_field)
        if row is None or not checksums.is_sound(backup, "footprints", their_field):
            return False
        links = np.frombuffer(row["links"], LINK).copy()
        links["field"] = [ours[other] for other in links["field"].tolist()]
        checksums.put(db, "footprints", field, {**row, "links": links.tobytes()})
    return True


def _mend_pictures(
    db: sqlite3.Connection, slide_id: int, backup: sqlite3.Connection, their_id: int
) -> int:
    """Replace each damaged picture of which the backup has the very bytes that were stored."""
    mended = 0
    for table, query in PICTURES.items():
        keys = db.execute(query, (slide_id,)).fetchall(), backup.execute(query, (their_id,))
        for (key,), (their_key,) in zip(*keys, strict=False):
            if not checksums.is_sound(db, table, key):
                row = checksums.row_of(backup, table, their_key)
                if row and checksums.checksum_of(table, row) == checksums.recorded(db, table, key):
                    checksums.put(db, table, key, dict(row))
                    mended += 1
    return mended
