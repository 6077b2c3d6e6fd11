"""Reading release 0.2.0's parcels, which hold the rows of its store, as today's records."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

from edge.base.typed_json import from_json
from edge.rules.signoff import Signoff
from edge.store.schema_2 import frame_row, slide_row
from edge.store.slide_record import (
    FrameRecord,
    ScanRecord,
    SignoffRecord,
    SlideCopy,
    SlideRecord,
)
from edge.transfer.record_files import RecordReader

_Row = dict[str, Any]
# SQLite has no booleans, so the rows have 0 and 1 for these.
_FLAGS = (
    "complete",
    "adequate",
    "unfamiliar",
    "clock_trusted",
    "flagged",
    "second_look",
    "audited",
)


@dataclass(frozen=True)
class _Scan:
    bundle: dict[str, str]
    slide: _Row
    calibrations: tuple[_Row, ...]
    frames: int


@dataclass(frozen=True)
class _Slide:
    uid: str
    slide: str
    signoffs: tuple[Signoff, ...]
    scan: _Scan | None
    contested: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Frame:
    frame: _Row
    fields: tuple[_Row, ...]
    cells: tuple[_Row, ...]
    crops: tuple[_Row, ...]


def read_slide(records: RecordReader, name: str) -> SlideCopy:
    try:
        return _slide(records, name)
    except TypeError as error:  # A row has no types but those that its values happen to have.
        raise ValueError("a row is malformed") from error


def _slide(records: RecordReader, name: str) -> SlideCopy:
    rows, frame = records.get(_Slide, name), partial(_frame, records, name)
    signoffs = tuple(SignoffRecord(s, True, s.uid in rows.contested) for s in rows.signoffs)
    scan = _scan(rows.scan, rows.slide) if rows.scan else None
    keys = tuple(frame(at).key for at in range(rows.scan.frames if rows.scan else 0))
    return SlideCopy(SlideRecord(rows.uid, rows.slide, signoffs, scan=scan, frames=keys), frame)


def _with_booleans(row: _Row) -> _Row:
    return row | {name: row[name] == 1 for name in _FLAGS if row.get(name) in (0, 1)}


def _text(row: _Row, column: str) -> str:
    return from_json(str, row[column])


def _scan(rows: _Scan, barcode: str) -> ScanRecord:
    row, calibration = _with_booleans(slide_row(rows.slide)), None
    for stored in rows.calibrations:
        calibration = from_json(dict[str, Any], json.loads(_text(stored, "settings"))) | stored
    parts = {
        "slide": row
        | {
            "barcode": barcode,
            "oddity": row["unfamiliar_reason"],
            "bundle": rows.bundle["identity"],
        },
        "tally": json.loads(row["tally"]),
        "calibration": calibration,
        "manifest": rows.bundle["manifest"],
    }
    return from_json(ScanRecord, row | parts | {"resumable": False, "received": True})


def _cell(row: _Row) -> _Row:
    opinion = {"label": row["fmmn_label"], "membership": row["fmmn_membership"]}
    parts = {
        "members": json.loads(_text(row, "members")),
        "fmmn": opinion if row["fmmn_label"] else None,
    }
    return _with_booleans(row) | parts


def _frame(records: RecordReader, name: str, at: int) -> FrameRecord:
    rows, field = records.get(_Frame, f"{name}/{at}"), None
    row = frame_row(rows.frame)
    frame = row | {
        "cells": [*map(_cell, rows.cells)],
        "fault": row["fault"],
        "detail": row["reason"],
    }
    for picture in rows.fields:
        field = {"picture": picture, "crops": [*rows.crops], "position": {}, "footprint": None}
    return from_json(FrameRecord, {"frame": frame, "digest": row["digest"], "field": field})
