"""Reading the rows that release 0.2.0 wrote, as today's would be.

They are never rewritten. So a backup of that release, or a store on a full disk, is read in place,
and its hash chain stays as it was.
"""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from edge.base.faults import FrameFault, Oddity
from edge.base.records import Status
from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import FieldPosition, overlap_of
from edge.rules.marks import CellKey, Mark
from edge.store import checksums

Row = dict[str, Any]

# How each of that release's sentences began. These stay as they are when today's are reworded.
_FAULTS = {
    "Too dark": FrameFault.DARK,
    "Brighter than": FrameFault.TOO_BRIGHT,
    "Nothing in view": FrameFault.BLANK,
    "Blurred": FrameFault.BLURRED,
    "Over three quarters": FrameFault.OBSCURED,
    "This does not look": FrameFault.NOT_A_SMEAR,
    "This picture is smaller": FrameFault.TOO_SMALL,
    "This field has been": FrameFault.ALREADY_SEEN,
}
_ODDITIES = {
    "Cells look too small": Oddity.CELLS_TOO_SMALL,
    "Cells look too large": Oddity.CELLS_TOO_LARGE,
    "The stain is much paler": Oddity.PALE,
    "The stain is much deeper": Oddity.DEEP,
    "The nuclei's colour": Oddity.OFF_COLOUR,
    "Most of the cells": Oddity.UNUSUAL_CELLS,
}
# A footprint's links, which named other fields by their frame's number.
_LINK = np.dtype([("frame_id", "<i4"), ("shift", "<c8"), ("turn", "<c8")])


def frame_row(row: Row) -> Row:
    """That release had a sentence in place of the fault, and no effect or position."""
    if row.get("effect") or row.get("fault"):
        return row
    reason = row["reason"]
    faults = (fault for start, fault in _FAULTS.items() if str(reason).startswith(start))
    fault = FrameFault.UNREADABLE if row["status"] == Status.UNREADABLE else next(faults, None)
    detail = reason if fault in (None, FrameFault.UNREADABLE) else None
    return {
        "position": None,
        **row,
        "fault": fault and fault.value,
        "reason": detail,
        "effect": None,
    }


def slide_row(row: Row) -> Row:
    """That release had sentences in place of oddities, and did not record what each field added."""
    tally = dict(json.loads(row["tally"]))
    if "inherited" in tally:
        return row
    oddity = row["unfamiliar_reason"] and _oddity(row["unfamiliar_reason"])
    odd = {_oddity(sentence): count for sentence, count in dict(tally.get("odd", {})).items()}
    area_mm2 = tally.get("area_mm2", 0) / max(1, tally.get("fields", 0))
    tally |= {"odd": odd, "inherited": {"area_mm2": area_mm2, "oddities": [*{oddity} & {*odd}]}}
    return row | {"unfamiliar_reason": oddity, "tally": json.dumps(tally)}


def position_of(db: sqlite3.Connection, slide_id: int, frame_id: int) -> FieldPosition:
    """That release kept a field's overlaps with its footprint, and only while its scan went on."""
    footprint = checksums.row_of(db, "footprints", frame_id)
    if not (footprint and checksums.is_sound(db, "footprints", frame_id)):
        return FieldPosition()
    (um_per_px,) = db.execute("SELECT um_per_px FROM slides WHERE id = ?", (slide_id,)).fetchone()
    earlier = "SELECT count(*) FROM chain WHERE slide_id = ? AND kind = 'ranks' AND key < ?"
    overlaps = (
        overlap_of(db.execute(earlier, (slide_id, other)).fetchone()[0], Move(*move), um_per_px)
        for other, *move in np.frombuffer(footprint["links"], _LINK).tolist()
    )
    return FieldPosition(tuple(overlaps))


def marks_of(
    rows: Iterable[sqlite3.Row], slide_uid: str, shared: Callable[[CellKey], CellKey]
) -> list[Mark]:
    """There each mark replaced its cell's last. It gets the same uid in every copy of the store."""
    marks, last = [], dict[CellKey, tuple[str, ...]]()
    for row in rows:
        made = (cell := shared(row["cell_id"])), row["label"], row["marked_by"], row["marked_at"]
        replaces = last.get(cell, ())
        uid = hashlib.sha256(json.dumps([slide_uid, replaces, *made]).encode()).hexdigest()[:32]
        marks.append(Mark(uid, *made, replaces))
        last[cell] = (uid,)
    return marks


def _oddity(sentence: object) -> str:
    for start, oddity in _ODDITIES.items():
        if str(sentence).startswith(start):
            return oddity.value
    raise ValueError("no release gave this reason for being unfamiliar")
