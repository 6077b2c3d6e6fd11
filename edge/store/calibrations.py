"""Calibrations in the store: each objective's present one, and a copy with each slide."""

import json
import sqlite3
from dataclasses import asdict

from edge.base.errors import CallError
from edge.imaging.calibration import Calibration, Exposure
from edge.store import checksums
from edge.store.database import snapshot, transaction


def _values(calibration: Calibration) -> tuple[str, str, bytes]:
    settings = asdict(calibration)
    del settings["objective"], settings["empty_field"]
    return calibration.objective, json.dumps(settings), calibration.empty_field


def _calibration_from(row: sqlite3.Row) -> Calibration:
    settings = json.loads(row["settings"])
    settings["exposure"] = settings["exposure"] and Exposure(**settings["exposure"])
    return Calibration(objective=row["objective"], empty_field=row["empty_field"], **settings)


def save_calibration(db: sqlite3.Connection, calibration: Calibration) -> None:
    with transaction(db):
        db.execute("INSERT OR REPLACE INTO calibrations VALUES (?, ?, ?)", _values(calibration))
        checksums.record(db, "calibrations", calibration.objective)


def all_calibrations(db: sqlite3.Connection) -> list[Calibration]:
    query = "SELECT key FROM checksums WHERE of_table = 'calibrations' ORDER BY key"
    with snapshot(db):
        rows = [checksums.checked_row(db, "calibrations", key) for (key,) in db.execute(query)]
    return [_calibration_from(row) for row in rows if row]


def find_calibration(db: sqlite3.Connection, objective: str | None) -> Calibration:
    """The objective need not be named on a rig that has only one."""
    known = {calibration.objective: calibration for calibration in all_calibrations(db)}
    if not known:
        raise CallError(
            "No objective is calibrated, and the scale is never guessed: run"
            " `edge-screen calibrate`, or give --um-per-px."
        )
    if objective is None and len(known) == 1:
        (objective,) = known
    if objective is None or objective.strip() not in known:
        raise CallError(f"Name a calibrated objective with --objective: {', '.join(known)}.")
    return known[objective.strip()]


def record_calibration(db: sqlite3.Connection, slide: str, calibration: Calibration) -> None:
    db.execute(
        "INSERT INTO slide_calibrations SELECT id, ?, ?, ? FROM slides WHERE slide = ?",
        (*_values(calibration), slide),
    )


def calibration_of(db: sqlite3.Connection, slide: str) -> Calibration | None:
    row = db.execute(
        "SELECT slide_calibrations.* FROM slide_calibrations JOIN slides ON id = slide_id"
        " WHERE slide = ?",
        (slide,),
    ).fetchone()
    return _calibration_from(row) if row else None
