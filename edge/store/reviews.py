"""Marks on cells and sign-offs of slides in the store. Neither touches what the machine found."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict

from edge.base.clock import timestamp
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.signoff import Signoff, Standing, parse_signoff, standing_of
from edge.store import chain
from edge.store.chain import Kind
from edge.store.checks import check
from edge.store.database import snapshot, transaction
from edge.store.gallery import StoredSlide, cells_as_found, stored_cells, stored_slide
from edge.store.results import changing, seal_slide


def marks_of(db: sqlite3.Connection, slide_id: int) -> dict[int, str]:
    """Each marked cell's present label."""
    query = "SELECT cell_id, label FROM marks WHERE slide_id = ? ORDER BY id"
    with snapshot(db):
        check(db, slide_id, Kind.MARK)
        latest = dict(db.execute(query, (slide_id,)))
    return {cell_id: label for cell_id, label in latest.items() if label is not None}


def add_mark(
    db: sqlite3.Connection,
    slide_id: int,
    cell_id: int,
    label: str | None,
    by: str | None,
    at: str | None = None,
) -> None:
    """Within the caller's transaction."""
    ((mark_id,),) = db.execute(
        "INSERT INTO marks (slide_id, cell_id, label, marked_by, marked_at)"
        " VALUES (?, ?, ?, ?, ?) RETURNING id",
        (slide_id, cell_id, label, by, at or timestamp()),
    )
    chain.enter(db, slide_id, Kind.MARK, mark_id)


def mark_cell(db: sqlite3.Connection, cell_id: int, label: str | None, by: str | None) -> None:
    """Confirm or correct a cell's label, or with None take the mark back."""
    with transaction(db):
        (cell,) = stored_cells(db, [cell_id])
        if label is not None and label not in stored_slide(db, cell.slide_id).labels:
            raise CallError(_("That is not a label that this slide's cells can have."))
        add_mark(db, cell.slide_id, cell_id, label, by)


def standing(db: sqlite3.Connection, slide: StoredSlide) -> Standing:
    with snapshot(db):
        check(db, slide.id, Kind.SIGNOFF)
        query = "SELECT record FROM signoffs WHERE slide_id = ? ORDER BY id"
        rows = db.execute(query, (slide.id,)).fetchall()
    history, contested = [], set()
    for record in (json.loads(row[0]) for row in rows):
        if record.pop("contested", False):
            contested.add(record["uid"])
        history.append(parse_signoff(record))
    return standing_of(history, slide.field_count, contested)


def received_signoffs(db: sqlite3.Connection, slide_id: int) -> frozenset[str]:
    query = "SELECT uid FROM signoffs WHERE slide_id = ? AND received"
    return frozenset(row[0] for row in db.execute(query, (slide_id,)))


def signed_labels(
    db: sqlite3.Connection, slide: StoredSlide, signoffs: Sequence[Signoff]
) -> dict[int, str]:
    """The label of each cell under these sign-offs. Where they differ, an abnormal one prevails."""
    labels = [label for signoff in signoffs for label in signoff.labels]
    cells = cells_as_found(db, slide.id) if labels else []
    labels.sort(key=lambda label: slide.is_abnormal(label.label))
    return {cells[label.cell]: label.label for label in labels}


def digest_of(db: sqlite3.Connection, slide: StoredSlide, field_count: int) -> str:
    """Ties a signature to the slide and to what was found in its first so many fields."""
    check(db, slide.id, Kind.FRAME)
    rows = db.execute(
        "SELECT x, y, label, abnormality FROM cells WHERE frame_id IN (SELECT id FROM frames"
        " WHERE slide_id = ? AND status = 'screened' ORDER BY id LIMIT ?) ORDER BY id",
        (slide.id, field_count),
    )
    return hashlib.sha256(json.dumps([slide.uid, *map(tuple, rows)]).encode()).hexdigest()


def add_signoff(
    db: sqlite3.Connection,
    slide: StoredSlide,
    signoff: Signoff,
    received: bool,
    contested: bool = False,
) -> None:
    """Within the caller's transaction. A `contested` one gives no result, and must be amended."""
    record = asdict(signoff) | ({"contested": True} if contested else {})
    ((number,),) = db.execute(
        "INSERT INTO signoffs (slide_id, uid, record, received) VALUES (?, ?, ?, ?) RETURNING id",
        (slide.id, signoff.uid, json.dumps(record), received),
    )
    chain.enter(db, slide.id, Kind.SIGNOFF, number)
    now = standing(db, slide)
    result = now.final.statement.result if now.final else None
    with changing(db, slide.id):
        db.execute(
            "UPDATE worklist SET state = ?, awaiting = ?, result = ?, last_signoff = ?"
            " WHERE slide_id = ?",
            (now.state, not now.final, result, number, slide.id),
        )
    if now.final:
        seal_slide(db, slide.id)
