"""Migrating release 0.2.0's store: sentences become codes, and fields keep their positions.

Only rows that still match the chain are changed and entered anew. A damaged one is left as it is,
and so goes on reading as damaged.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from edge.base.errors import DamageError
from edge.base.faults import FrameFault, Oddity
from edge.base.records import Status
from edge.imaging.registration.move import Move
from edge.imaging.registration.positions import FieldPosition, overlap_of
from edge.store import chain, checksums
from edge.store.chain import Kind
from edge.store.failures import is_damage
from edge.store.reading import checked_large_row, checked_rows, slide_ids
from edge.store.writing import Values, as_json, update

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


def coded_fault(status: str, reason: str | None) -> tuple[FrameFault | None, str | None]:
    """A frame's fault, and its detail."""
    if status == Status.UNREADABLE:
        return FrameFault.UNREADABLE, reason
    faults = (fault for start, fault in _FAULTS.items() if reason and reason.startswith(start))
    fault = next(faults, None)
    return fault, None if fault else reason


def coded_oddity(sentence: str) -> Oddity:
    for start, oddity in _ODDITIES.items():
        if sentence.startswith(start):
            return oddity
    raise ValueError("no release gave this reason for being unfamiliar")


def coded_tally(text: str) -> dict[str, object]:
    tally = dict(json.loads(text))
    odd = {coded_oddity(sentence).value: count for sentence, count in tally.get("odd", {}).items()}
    return tally | {"odd": odd}


@dataclass(frozen=True)
class Change:
    slide_id: int
    kind: Kind
    number: int
    values: Values


@contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        with suppress(DamageError, KeyError):
            yield
    except sqlite3.Error as error:
        if not is_damage(error):
            raise


def changes(db: sqlite3.Connection) -> list[Change]:
    found: list[Change] = []
    with _unless_damaged():
        for slide_id in slide_ids(db):
            with _unless_damaged():
                found.extend(_changes_to(db, slide_id))
    return found


def _changes_to(db: sqlite3.Connection, slide_id: int) -> Iterator[Change]:
    (slide,), *_ = checked_rows(db, slide_id, Kind.SLIDE, slide_id)
    tally, reason = coded_tally(slide["tally"]), slide["unfamiliar_reason"]
    if reason or tally["odd"]:
        coded = {"tally": json.dumps(tally), "unfamiliar_reason": reason and coded_oddity(reason)}
        yield Change(slide_id, Kind.SLIDE, slide_id, coded)
    fields = {key: at for at, key in enumerate(chain.keys_entered(db, slide_id, Kind.RANKS))}
    for frame_id in map(int, chain.keys_entered(db, slide_id, Kind.FRAME)):
        if frame_id in fields and not checksums.recorded(db, "footprints", frame_id):
            continue  # That release kept no position once a scan was finished.
        with _unless_damaged():
            (frame,), *_ = checked_rows(db, slide_id, Kind.FRAME, frame_id)
            if frame_id in fields and (footprint := checked_large_row(db, "footprints", frame_id)):
                overlaps = tuple(
                    overlap_of(fields[other], Move(*move), slide["um_per_px"])
                    for other, *move in np.frombuffer(footprint["links"], _LINK).tolist()
                )
                values: Values = {"position": as_json(FieldPosition(overlaps))}
            else:
                fault, detail = coded_fault(frame["status"], frame["reason"])
                values = {"fault": fault, "reason": detail}
            yield Change(slide_id, Kind.FRAME, frame_id, values)


def migrate(db: sqlite3.Connection, planned: list[Change]) -> None:
    """Within the caller's transaction."""
    db.execute("ALTER TABLE frames ADD COLUMN fault TEXT")
    db.execute("ALTER TABLE frames ADD COLUMN position TEXT")
    for change in planned:
        table = "slides" if change.kind is Kind.SLIDE else "frames"
        update(db, table, change.number, change.values)
        chain.enter(db, change.slide_id, change.kind, change.number)
