"""Slides, frames and cells in the store. Frames are only ever added."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, astuple, dataclass, fields

from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import CallError
from edge.base.records import (
    Cell,
    FmmnOpinion,
    Frame,
    Origin,
    Outcome,
    Slide,
    Specimen,
    Status,
    Verdict,
)
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.review_crops import ReviewCrop
from edge.rules.outcome import Tally
from edge.scanning.slide_map import Footprint
from edge.store import chain, checksums, room
from edge.store.calibrations import calibration_of, record_calibration
from edge.store.chain import Kind
from edge.store.checks import check, damage, name_of, slide_numbers
from edge.store.database import snapshot, transaction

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
        room.check_room(db, room.SWEEP_FRAMES if setup.origin is Origin.CAMERA else 1)
        add_bundle(db, bundle.identity, bundle.manifest_text.decode())
        begun = {"um_per_px": setup.um_per_px, "at": timestamp(), "trusted": clock_is_trusted()}
        ((slide_id,),) = db.execute(
            f"INSERT INTO slides (um_per_px, started_at, clock_trusted, {_COLUMNS})"
            f" VALUES (:um_per_px, :at, :trusted, {_VALUES}) RETURNING id",
            begun | asdict(slide),
        )
        if setup.calibration:
            record_calibration(db, slide.slide, setup.calibration)
        chain.enter_all(db, slide_id)


def add_bundle(db: sqlite3.Connection, identity: str, manifest: str) -> None:
    """A stored manifest is replaced only if damaged, lest the new slide vouch for the damage."""
    db.execute("INSERT OR IGNORE INTO bundles VALUES (?, ?)", (identity, manifest))
    first = db.execute("SELECT id FROM slides WHERE bundle = ? LIMIT 1", (identity,)).fetchone()
    if first and not chain.all_hold(db, first["id"], Kind.SETUP):
        db.execute("UPDATE bundles SET manifest = ? WHERE identity = ?", (manifest, identity))


def setup_of(db: sqlite3.Connection, slide: str) -> Setup:
    stored = find_slide(db, slide)
    check(db, number_of(db, slide), Kind.SETUP)
    (um_per_px,) = db.execute("SELECT um_per_px FROM slides WHERE slide = ?", (slide,)).fetchone()
    return Setup(um_per_px, stored.specimen, stored.origin, calibration_of(db, slide))


def seal_slide(db: sqlite3.Connection, slide_id: int) -> None:
    """For a slide that has been signed or was scanned elsewhere: its record can no longer grow."""
    with changing(db, slide_id):
        db.execute("UPDATE slides SET sealed = 1 WHERE id = ?", (slide_id,))
    drop_footprints(db, slide_id)


def drop_footprints(db: sqlite3.Connection, slide_id: int) -> None:
    for frame_id in chain.keys_present(db, slide_id, Kind.RANKS):
        checksums.discard(db, "footprints", frame_id)


@contextmanager
def changing(db: sqlite3.Connection, slide_id: int) -> Iterator[None]:
    """Around any change to a slide's own row or its place on the worklist, in a transaction."""
    check(db, slide_id, Kind.SLIDE)
    yield
    chain.enter(db, slide_id, Kind.SLIDE, slide_id)


def _update_slide(db: sqlite3.Connection, slide: Slide, tally: Tally) -> None:
    check_resumable(db, slide.slide)
    db.execute(
        f"UPDATE slides SET (tally, {_COLUMNS}) = (:tally, {_VALUES}) WHERE slide = :slide",
        {"tally": json.dumps(asdict(tally)), **asdict(slide)},
    )


def finish_slide(db: sqlite3.Connection, slide: Slide, tally: Tally) -> None:
    with transaction(db), changing(db, slide_id := number_of(db, slide.slide)):
        _update_slide(db, slide, tally)
        if slide.complete:
            drop_footprints(db, slide_id)


def add_frame(
    db: sqlite3.Connection,
    slide: Slide,
    tally: Tally,
    frame: Frame,
    digest: bytes | None,
    kept: Keepsakes | None,
) -> int:
    """Store a frame and the slide as it stands with it, and return the frame's row ID."""
    room.check_reserve(db, slide.slide)
    with transaction(db), changing(db, slide_id := number_of(db, slide.slide)):
        _update_slide(db, slide, tally)
        ((frame_id,),) = db.execute(
            "INSERT INTO frames (slide_id, source, status, reason, digest)"
            " VALUES (?, ?, ?, ?, ?) RETURNING id",
            (slide_id, frame.source, frame.status, frame.reason, digest),
        )
        if kept:
            picture, footprint = astuple(kept.picture), astuple(kept.footprint)
            db.execute("INSERT INTO fields VALUES (?, ?, ?, ?, ?, ?, ?)", (frame_id, *picture))
            db.execute("INSERT INTO footprints VALUES (?, ?, ?, ?, ?)", (frame_id, *footprint))
            checksums.record(db, "footprints", frame_id)
        for cell, crop in zip(frame.cells, kept.crops if kept else (), strict=True):
            cell_id = db.execute(
                "INSERT INTO cells (frame_id, x, y, label, abnormality, flagged, members,"
                " fmmn_label, fmmn_membership, certainty, second_look, audited)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (frame_id, *_cell_values(cell)),
            ).lastrowid
            db.execute("INSERT INTO crops VALUES (?, ?, ?)", (cell_id, crop.um_per_px, crop.jpeg))
        enter_frame(db, slide_id, frame_id)
    return int(frame_id)


def enter_frame(db: sqlite3.Connection, slide_id: int, frame_id: int) -> None:
    """Vouch for a frame that has just been written, with its cells and pictures."""
    chain.enter(db, slide_id, Kind.FRAME, frame_id)
    if db.execute("SELECT 1 FROM fields WHERE frame_id = ?", (frame_id,)).fetchone():
        chain.enter(db, slide_id, Kind.RANKS, frame_id)
        checksums.record(db, "fields", frame_id)
    for (cell_id,) in db.execute("SELECT id FROM cells WHERE frame_id = ?", (frame_id,)):
        checksums.record(db, "crops", cell_id)


def _cell_values(cell: Cell) -> tuple[object, ...]:
    verdict = cell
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
    return Cell(*vars(verdict).values(), row["x"], row["y"], row["certainty"], second_look, audited)


def slide_from(row: sqlite3.Row) -> Slide:
    values = {column: row[column] for column in _SLIDE_COLUMNS}
    values |= {column: bool(row[column]) for column in ("complete", "adequate", "unfamiliar")}
    values["outcome"] = Outcome(row["outcome"])
    values |= {"specimen": Specimen(row["specimen"]), "origin": Origin(row["origin"])}
    return Slide(**values)


def slide_at(db: sqlite3.Connection, slide_id: int) -> Slide:
    with snapshot(db):
        check(db, slide_id, Kind.SLIDE)
        return slide_from(db.execute("SELECT * FROM slides WHERE id = ?", (slide_id,)).fetchone())


def all_slides(db: sqlite3.Connection) -> list[Slide]:
    """In the order in which they were begun."""
    return [slide_at(db, slide_id) for slide_id in slide_numbers(db)]


def number_of(db: sqlite3.Connection, slide: str) -> int:
    """The index of IDs is believed only where the slide's own row agrees."""
    row = db.execute("SELECT id FROM slides WHERE slide = ?", (slide,)).fetchone()
    if row and name_of(db, row["id"]) == slide:
        return int(row["id"])
    if row or db.execute("SELECT 1 FROM slides NOT INDEXED WHERE slide = ?", (slide,)).fetchone():
        raise damage(db)
    raise CallError(f"No slide has the ID {slide}: `edge-screen list` shows those stored.")


def number_with_uid(db: sqlite3.Connection, uid: str) -> int | None:
    row = db.execute("SELECT id FROM slides WHERE uid = ?", (uid,)).fetchone()
    return row["id"] if row else None


def find_slide(db: sqlite3.Connection, slide: str) -> Slide:
    return slide_at(db, number_of(db, slide))


def frame_from(db: sqlite3.Connection, row: sqlite3.Row) -> Frame:
    cells = db.execute("SELECT * FROM cells WHERE frame_id = ? ORDER BY id", (row["id"],))
    return Frame(
        row["source"], Status(row["status"]), (*map(cell_from, cells),), None, row["reason"]
    )


def frames_of(db: sqlite3.Connection, slide: str) -> Iterator[Frame]:
    """In the order in which they were screened."""
    return (frame_from(db, row) for row in checked_frames(db, number_of(db, slide)))


def checked_frames(db: sqlite3.Connection, slide_id: int) -> list[sqlite3.Row]:
    """The rows of a slide's frames, which with their cells are as they were written."""
    with snapshot(db):
        check(db, slide_id, Kind.FRAME)
        query = "SELECT * FROM frames WHERE slide_id = ? ORDER BY id"
        return db.execute(query, (slide_id,)).fetchall()
