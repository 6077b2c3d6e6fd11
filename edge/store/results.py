"""Slides, frames and cells in the store. Frames are only ever added."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, fields

from edge.bundle import Bundle
from edge.errors import CallError
from edge.field_pictures import FieldPicture
from edge.outcome import Tally
from edge.records import Cell, FmmnOpinion, Frame, Origin, Outcome, Slide, Specimen, Status, Verdict
from edge.registration.ground import Footprint
from edge.review_crops import ReviewCrop
from edge.scan_setup import Setup
from edge.store.calibrations import calibration_of, record_calibration
from edge.store.database import transaction

_SLIDE_COLUMNS = [field.name for field in fields(Slide)]
_COLUMNS = ", ".join(_SLIDE_COLUMNS)
_VALUES = ", ".join(f":{column}" for column in _SLIDE_COLUMNS)
OF_SLIDE = "slide_id = (SELECT id FROM slides WHERE slide = ?)"


@dataclass(frozen=True)
class Keepsakes:
    """What is stored with a screened frame: a crop for each of its cells, and the field."""

    crops: Sequence[ReviewCrop]
    picture: FieldPicture
    footprint: Footprint


def is_stored(db: sqlite3.Connection, slide: str) -> bool:
    return db.execute("SELECT 1 FROM slides WHERE slide = ?", (slide,)).fetchone() is not None


def can_resume(db: sqlite3.Connection, slide: str) -> bool:
    query = "SELECT 1 FROM slides WHERE slide = ? AND NOT complete AND NOT sealed"
    return db.execute(query, (slide,)).fetchone() is not None


def check_unused(db: sqlite3.Connection, slide: str) -> None:
    if is_stored(db, slide):
        hint = ", or add --resume if it is the same slide" if can_resume(db, slide) else ""
        raise CallError(
            f"Slide {slide} is already stored, and two slides are never mixed:"
            f" give this one another ID{hint}."
        )


def check_resumable(db: sqlite3.Connection, slide: str) -> None:
    if not can_resume(db, find_slide(db, slide).slide):
        raise CallError(
            f"Slide {slide} is finished or signed and takes no more frames: scan under a new ID."
        )


def add_slide(db: sqlite3.Connection, slide: Slide, bundle: Bundle, setup: Setup) -> None:
    with transaction(db):
        check_unused(db, slide.slide)
        db.execute(
            "INSERT OR IGNORE INTO bundles VALUES (?, ?)",
            (bundle.identity, bundle.manifest_text.decode()),
        )
        db.execute(
            f"INSERT INTO slides (um_per_px, {_COLUMNS}) VALUES (:um_per_px, {_VALUES})",
            {"um_per_px": setup.um_per_px, **asdict(slide)},
        )
        if setup.calibration:
            record_calibration(db, slide.slide, setup.calibration)


def setup_of(db: sqlite3.Connection, slide: str) -> Setup:
    stored = find_slide(db, slide)
    (um_per_px,) = db.execute("SELECT um_per_px FROM slides WHERE slide = ?", (slide,)).fetchone()
    return Setup(um_per_px, stored.specimen, stored.origin, calibration_of(db, slide))


def seal_slide(db: sqlite3.Connection, slide: str) -> None:
    """For a slide that has been signed or was scanned elsewhere: its record can no longer grow."""
    db.execute("UPDATE slides SET sealed = 1 WHERE slide = ?", (slide,))
    _drop_footprints(db, slide)


def _drop_footprints(db: sqlite3.Connection, slide: str) -> None:
    frames = f"SELECT id FROM frames WHERE {OF_SLIDE}"
    db.execute(f"DELETE FROM footprints WHERE frame_id IN ({frames})", (slide,))


def _update_slide(db: sqlite3.Connection, slide: Slide, tally: Tally) -> None:
    check_resumable(db, slide.slide)
    db.execute(
        f"UPDATE slides SET (tally, {_COLUMNS}) = (:tally, {_VALUES}) WHERE slide = :slide",
        {"tally": json.dumps(asdict(tally)), **asdict(slide)},
    )


def finish_slide(db: sqlite3.Connection, slide: Slide, tally: Tally) -> None:
    with transaction(db):
        _update_slide(db, slide, tally)
        if slide.complete:
            _drop_footprints(db, slide.slide)


def add_frame(
    db: sqlite3.Connection,
    slide: Slide,
    tally: Tally,
    frame: Frame,
    digest: bytes | None,
    kept: Keepsakes | None,
) -> int:
    """Store a frame and the slide as it stands with it, and return the frame's row ID."""
    with transaction(db):
        _update_slide(db, slide, tally)
        ((frame_id,),) = db.execute(
            "INSERT INTO frames (slide_id, source, status, reason, digest)"
            " SELECT id, ?, ?, ?, ? FROM slides WHERE slide = ? RETURNING id",
            (frame.source, frame.status, frame.reason, digest, slide.slide),
        )
        if kept:
            picture, footprint = astuple(kept.picture), astuple(kept.footprint)
            db.execute("INSERT INTO fields VALUES (?, ?, ?, ?, ?, ?, ?)", (frame_id, *picture))
            db.execute("INSERT INTO footprints VALUES (?, ?, ?, ?, ?)", (frame_id, *footprint))
        for cell, crop in zip(frame.cells, kept.crops if kept else (), strict=True):
            cell_id = db.execute(
                "INSERT INTO cells (frame_id, x, y, label, abnormality, flagged, members,"
                " fmmn_label, fmmn_membership, certainty, second_look, audited)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (frame_id, *_cell_values(cell)),
            ).lastrowid
            db.execute("INSERT INTO crops VALUES (?, ?, ?)", (cell_id, crop.um_per_px, crop.jpeg))
    return int(frame_id)


def _cell_values(cell: Cell) -> tuple[object, ...]:
    verdict = cell.verdict
    return (
        *(cell.x, cell.y, verdict.label, verdict.abnormality, verdict.flagged),
        json.dumps(verdict.members, separators=(",", ":")),
        *((verdict.fmmn.label, verdict.fmmn.membership) if verdict.fmmn else (None, None)),
        *(cell.certainty, cell.second_look, cell.audited),
    )


def cell_from(row: sqlite3.Row) -> Cell:
    fmmn = FmmnOpinion(row["fmmn_label"], row["fmmn_membership"]) if row["fmmn_label"] else None
    members = json.loads(row["members"])
    verdict = Verdict(row["label"], row["abnormality"], bool(row["flagged"]), members, fmmn)
    second_look, audited = bool(row["second_look"]), bool(row["audited"])
    return Cell(row["x"], row["y"], verdict, row["certainty"], second_look, audited)


def slide_from(row: sqlite3.Row) -> Slide:
    values = {column: row[column] for column in _SLIDE_COLUMNS}
    values |= {column: bool(row[column]) for column in ("complete", "adequate", "unfamiliar")}
    values["outcome"] = Outcome(row["outcome"])
    values |= {"specimen": Specimen(row["specimen"]), "origin": Origin(row["origin"])}
    return Slide(**values)


def all_slides(db: sqlite3.Connection) -> list[Slide]:
    """In the order in which they were begun."""
    return [slide_from(row) for row in db.execute("SELECT * FROM slides ORDER BY id")]


def find_slide(db: sqlite3.Connection, slide: str) -> Slide:
    row = db.execute("SELECT * FROM slides WHERE slide = ?", (slide,)).fetchone()
    if row is None:
        raise CallError(f"No slide has the ID {slide}: `edge-screen list` shows those stored.")
    return slide_from(row)


def frame_from(db: sqlite3.Connection, row: sqlite3.Row) -> Frame:
    cells = db.execute("SELECT * FROM cells WHERE frame_id = ? ORDER BY id", (row["id"],))
    return Frame(row["source"], Status(row["status"]), row["reason"], (*map(cell_from, cells),))


def frames_of(db: sqlite3.Connection, slide: str) -> Iterator[Frame]:
    """In the order in which they were screened."""
    rows = db.execute(f"SELECT * FROM frames WHERE {OF_SLIDE} ORDER BY id", (slide,)).fetchall()
    return (frame_from(db, row) for row in rows)
