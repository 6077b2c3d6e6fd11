"""Reading a slide for review: its cells by rank, its fields, and their pictures."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.base.records import Cell, Origin, Slide, Status
from edge.rules.signoff import NOT_A_CELL, OTHER_ABNORMAL, Result
from edge.store import chain
from edge.store.chain import Kind
from edge.store.checks import check, check_some, damage
from edge.store.checksums import checked_row
from edge.store.database import snapshot
from edge.store.results import cell_from, slide_from

GALLERY_LENGTH = 30
_CELLS = "FROM cells JOIN frames ON frames.id = frame_id WHERE slide_id = ?"


class NotStored(CallError):
    """The store has no slide, cell or field of that number."""


@dataclass(frozen=True)
class StoredSlide:
    """`id` numbers the slide in this store, and `uid` names it in every store."""

    id: int
    uid: str
    slide: Slide
    started_at: str
    clock_trusted: bool | None
    um_per_px: float
    classes: tuple[str, ...]
    abnormal: tuple[str, ...]
    frames: dict[Status, int]
    resumable: bool

    @property
    def field_count(self) -> int:
        return self.frames.get(Status.SCREENED, 0)

    @property
    def synthetic(self) -> bool:
        return self.slide.origin is Origin.SIMULATOR

    @property
    def needs_glass(self) -> bool:
        return not self.slide.complete or self.slide.unfamiliar or not self.slide.adequate

    @property
    def labels(self) -> tuple[str, ...]:
        """What a reviewer may call one of its cells, from normal to worst."""
        grades = {result.value: grade for grade, result in enumerate(Result)}
        classes = sorted(self.classes, key=lambda c: (self.is_abnormal(c), grades.get(c, 0)))
        return (*classes, OTHER_ABNORMAL, NOT_A_CELL)

    def is_abnormal(self, label: str | None) -> bool:
        return label in self.abnormal or label == OTHER_ABNORMAL


@dataclass(frozen=True)
class StoredCell:
    id: int
    slide_id: int
    field_id: int
    cell: Cell
    second_look: bool


@dataclass(frozen=True)
class StoredField:
    """`width`, `height` and `um_per_px` are the source image's, in whose pixels cells lie."""

    id: int
    slide_id: int
    source: str
    width: int
    height: int
    um_per_px: float
    cells: tuple[StoredCell, ...]


def _found(row: sqlite3.Row | None) -> sqlite3.Row:
    if row is None:
        raise NotStored(_("That is not in this store."))
    return row


def _one(db: sqlite3.Connection, query: str, key: int) -> sqlite3.Row:
    return _found(db.execute(query, (key,)).fetchone())


def stored_slide(db: sqlite3.Connection, slide_id: int) -> StoredSlide:
    with snapshot(db):
        if slide_id == chain.NO_SLIDE or not chain.keys_entered(db, slide_id, Kind.SETUP):
            _one(db, "SELECT 1 FROM slides WHERE id = ?", slide_id)
        check(db, slide_id, Kind.SLIDE, Kind.SETUP)
        row = _one(
            db,
            "SELECT slides.*, json_extract(manifest, '$.classes', '$.abnormal') AS classes"
            " FROM slides JOIN bundles ON identity = bundle WHERE id = ?",
            slide_id,
        )
        query = "SELECT status, count(*) FROM frames WHERE slide_id = ? GROUP BY status"
        counts = dict(db.execute(query, (slide_id,)))
        entered = len(chain.keys_entered(db, slide_id, Kind.FRAME))
        if sum(counts.get(status, 0) for status in Status) != entered or counts.keys() - {*Status}:
            raise damage(db, slide_id)
    classes, abnormal = json.loads(row["classes"])
    return StoredSlide(
        id=slide_id,
        uid=row["uid"],
        slide=slide_from(row),
        started_at=row["started_at"],
        clock_trusted=None if row["clock_trusted"] is None else bool(row["clock_trusted"]),
        um_per_px=row["um_per_px"],
        classes=tuple(classes),
        abnormal=tuple(abnormal),
        frames={Status(status): count for status, count in counts.items()},
        resumable=not (row["complete"] or row["sealed"]),
    )


def unfinished(db: sqlite3.Connection, most: int) -> list[StoredSlide]:
    """The latest scans that can be taken up again, which a damaged one cannot."""
    query = "SELECT id FROM slides WHERE NOT complete AND NOT sealed ORDER BY id DESC LIMIT ?"
    slides = []
    for (slide_id,) in db.execute(query, (most,)).fetchall():
        with suppress(DamageError):
            slides.append(stored_slide(db, slide_id))
    return slides


def _cells_by(db: sqlite3.Connection, slide_id: int, order: str, most: int = -1) -> list[int]:
    with snapshot(db):
        check(db, slide_id, Kind.RANKS)
        query = f"SELECT cells.id {_CELLS} ORDER BY {order} LIMIT ?"
        return [row[0] for row in db.execute(query, (slide_id, most))]


def ranking(db: sqlite3.Connection, slide_id: int, most: int = -1) -> list[int]:
    """The slide's cells, most suspicious first."""
    return _cells_by(db, slide_id, "abnormality DESC, cells.id", most)


def cells_as_found(db: sqlite3.Connection, slide_id: int) -> list[int]:
    return _cells_by(db, slide_id, "cells.id")


def stored_cells(db: sqlite3.Connection, cell_ids: Iterable[int]) -> list[StoredCell]:
    query = (
        "SELECT cells.*, slide_id FROM cells JOIN frames ON frames.id = frame_id WHERE cells.id = ?"
    )
    rows = [_one(db, query, cell_id) for cell_id in cell_ids]
    for slide_id, frame_id in {(row["slide_id"], row["frame_id"]) for row in rows}:
        check_some(db, slide_id, Kind.FRAME, [frame_id])
    for row in rows:
        # Its frame was checked by way of an index, which does not see a cell that has strayed.
        query = "SELECT 1 FROM cells INDEXED BY cells_of_frame WHERE frame_id = ? AND id = ?"
        if not db.execute(query, (row["frame_id"], row["id"])).fetchone():
            raise damage(db, row["slide_id"])
    return [
        StoredCell(
            row["id"], row["slide_id"], row["frame_id"], cell_from(row), bool(row["second_look"])
        )
        for row in rows
    ]


def field_numbers(db: sqlite3.Connection, slide_id: int) -> list[int]:
    with snapshot(db):
        numbers = chain.keys_present(db, slide_id, Kind.RANKS)
        if numbers != chain.keys_entered(db, slide_id, Kind.RANKS):
            raise damage(db, slide_id)
    return [*map(int, numbers)]


def stored_field(db: sqlite3.Connection, field_id: int) -> StoredField:
    slide_id, source, width, height, um_per_px = _one(
        db,
        "SELECT slide_id, source, source_width, source_height, slides.um_per_px FROM fields"
        " JOIN frames ON frames.id = frame_id JOIN slides ON slides.id = slide_id"
        " WHERE frame_id = ?",
        field_id,
    )
    check(db, slide_id, Kind.SLIDE)
    check_some(db, slide_id, Kind.FRAME, [field_id])
    cells = db.execute("SELECT id FROM cells WHERE frame_id = ? ORDER BY id", (field_id,))
    found = tuple(stored_cells(db, [cell[0] for cell in cells]))
    return StoredField(field_id, slide_id, source, width, height, um_per_px, found)


def frames_set_aside(db: sqlite3.Connection, slide_id: int, most: int) -> list[sqlite3.Row]:
    """The `source`, `status` and `reason` of the latest frames that were not screened."""
    query = (
        "SELECT id, source, status, reason FROM frames WHERE slide_id = ? AND status != 'screened'"
        " ORDER BY id DESC LIMIT ?"
    )
    rows = db.execute(query, (slide_id, most)).fetchall()
    check_some(db, slide_id, Kind.FRAME, [row["id"] for row in rows])
    return rows


def crop_of(db: sqlite3.Connection, cell_id: int) -> tuple[bytes, float]:
    """The JPEG and its micrometres per pixel."""
    row = _found(checked_row(db, "crops", cell_id))
    return row["jpeg"], row["um_per_px"]


def field_jpeg(db: sqlite3.Connection, field_id: int) -> bytes:
    return bytes(_found(checked_row(db, "fields", field_id))["jpeg"])
