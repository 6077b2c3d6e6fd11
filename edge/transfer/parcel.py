"""A parcel carries slides, or only their signatures, from one store to another.

It is a ZIP file, whose checksums catch a stick that was pulled out too soon:

    parcel.json    the format, the store's schema version, and how many slides follow
    N.json         slide N: its uid, ID and sign-offs, and in a full parcel its rows and frame count
    N/K.json       its frame K, with its field, cells and crops

Rows are written as the store has them, less their numbers. A BLOB is written as its length, and
its bytes go into the .bin entry of the same name, in order.
"""

import json
import sqlite3
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from typing import IO, Any

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.records import Status
from edge.store.checks import damage
from edge.store.checksums import checked_row
from edge.store.results import checked_frames
from edge.store.schema import SCHEMA_VERSION
from edge.transfer.dossier import Dossier, dossiers_of

Row = dict[str, Any]

SUFFIX = ".parcel"
FORMAT = 1
INDEX = "parcel.json"
# The largest file that a FAT32 stick holds is 4,295 MB.
MAX_PARCEL_MB = 4000
# Each store numbers its own rows.
ROW_NUMBERS = frozenset({"id", "slide_id", "frame_id", "cell_id"})


def _rows(db: sqlite3.Connection, table: str, column: str, key: object) -> list[sqlite3.Row]:
    return db.execute(f"SELECT * FROM {table} WHERE {column} = ? ORDER BY rowid", (key,)).fetchall()


def _put(archive: zipfile.ZipFile, name: str, content: Row) -> None:
    blobs: list[bytes] = []

    def plain(value: sqlite3.Row | bytes) -> Row:
        if isinstance(value, bytes):
            blobs.append(value)
            return {"$bytes": len(value)}
        return {key: item for key, item in dict(value).items() if key not in ROW_NUMBERS}

    # With no date, because ZIP refuses one before 1980, which a rig's clock may show.
    archive.writestr(zipfile.ZipInfo(f"{name}.json"), json.dumps(content, default=plain))
    archive.writestr(zipfile.ZipInfo(f"{name}.bin"), b"".join(blobs))


def _heading(dossier: Dossier) -> Row:
    signoffs = [asdict(signoff) for signoff in dossier.standing.history]
    heading: Row = {"uid": dossier.stored.uid, "slide": dossier.slide.slide, "signoffs": signoffs}
    # Marks stay behind, so without this the next store would let such a sign-off stand.
    if contested := dossier.standing.contested:
        heading["contested"] = sorted(contested)
    return heading


def _put_index(archive: zipfile.ZipFile, slides: int) -> None:
    index = {"format": FORMAT, "schema": SCHEMA_VERSION, "slides": slides}
    archive.writestr(zipfile.ZipInfo(INDEX), json.dumps(index))


def write_slides(db: sqlite3.Connection, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    """All that a reviewer elsewhere needs. Accounts and unsigned marks stay behind."""
    with zipfile.ZipFile(file, "w") as archive:
        _put_index(archive, len(slide_ids))
        for number, dossier in enumerate(dossiers_of(db, slide_ids)):
            scan, frames = scan_rows(db, dossier)
            _put(archive, str(number), {**_heading(dossier), "scan": scan})
            for at, frame in enumerate(frames):
                _put(archive, f"{number}/{at}", frame_rows(db, frame))
                if file.tell() > MAX_PARCEL_MB * 1e6:
                    message = _("These slides exceed a parcel's %(most)d MB: send fewer at a time.")
                    raise CallError(message % {"most": MAX_PARCEL_MB})


def scan_rows(db: sqlite3.Connection, dossier: Dossier) -> tuple[Row, list[sqlite3.Row]]:
    """What a parcel says of a slide's scan as a whole, and the rows of its frames."""
    slide_id = dossier.stored.id
    frames = checked_frames(db, slide_id)
    scan = {
        "bundle": _rows(db, "bundles", "identity", dossier.slide.bundle)[0],
        "slide": _rows(db, "slides", "id", slide_id)[0],
        "calibrations": _rows(db, "slide_calibrations", "slide_id", slide_id),
        "frames": len(frames),
    }
    return scan, frames


def frame_rows(db: sqlite3.Connection, frame: sqlite3.Row) -> Row:
    """A frame with its field, cells and crops."""
    cells = _rows(db, "cells", "frame_id", frame["id"])
    fields = [checked_row(db, "fields", frame["id"])] if frame["status"] == Status.SCREENED else []
    crops = [checked_row(db, "crops", cell["id"]) for cell in cells]
    if None in (*fields, *crops):
        raise damage(db, frame["slide_id"])
    return {"frame": frame, "fields": fields, "cells": cells, "crops": crops}


def write_signatures(db: sqlite3.Connection, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    """For the way back: the store that scanned the slides has their pictures."""
    signed = [dossier for dossier in dossiers_of(db, slide_ids) if dossier.standing.history]
    if not signed:
        raise CallError(_("None of these slides has been signed."))
    with zipfile.ZipFile(file, "w") as archive:
        _put_index(archive, len(signed))
        for number, dossier in enumerate(signed):
            _put(archive, str(number), {**_heading(dossier), "scan": None})
