"""Between a frame with its cells, and their rows in the store."""

import json
import sqlite3

from edge.base.faults import FrameFault
from edge.base.records import Cell, FmmnOpinion, Frame, Status
from edge.base.typed_json import from_json
from edge.imaging.registration.positions import FieldPosition, placed_cells
from edge.rules.tally import Effect
from edge.store import schema_2
from edge.store.chain import Kind
from edge.store.reading import checked_rows
from edge.store.schema_2 import Row
from edge.store.writing import Values

_as_json = json.JSONEncoder(separators=(",", ":")).encode


def cell_values(cell: Cell) -> Values:
    values = vars(cell) | {"members": _as_json(cell.members)}
    # Mostly NULL, as in every row that release 0.2.0 stored.
    values["not_squamous"] = None if cell.squamous else True
    # Its place on the slide follows from its field's position.
    for name in ("fmmn", "squamous", "slide_x_um", "slide_y_um"):
        values.pop(name, None)
    if cell.fmmn:
        values |= {"fmmn_label": cell.fmmn.label, "fmmn_membership": cell.fmmn.membership}
    return values


def cell_from(row: sqlite3.Row) -> Cell:
    return Cell(
        label=row["label"],
        abnormality=row["abnormality"],
        flagged=bool(row["flagged"]),
        members=json.loads(row["members"]),
        fmmn=FmmnOpinion(row["fmmn_label"], row["fmmn_membership"]) if row["fmmn_label"] else None,
        x=row["x"],
        y=row["y"],
        certainty=row["certainty"],
        second_look=bool(row["second_look"]),
        audited=bool(row["audited"]),
        squamous=not dict(row).get("not_squamous"),
    )


def effect_from(row: Row) -> Effect | None:
    return from_json(Effect, json.loads(row["effect"])) if row["effect"] else None


def cells_from(db: sqlite3.Connection, row: Row, rows: list[sqlite3.Row]) -> tuple[Cell, ...]:
    """A frame's, with their places on the slide if it has one."""
    cells = tuple(map(cell_from, rows))
    if not (cells and row["position"] and (position := position_from(db, row)).place):
        return cells
    (slide,), *_ = checked_rows(db, row["slide_id"], Kind.SLIDE, row["slide_id"])
    return placed_cells(cells, position, slide["um_per_px"])


def frame_from(db: sqlite3.Connection, row: Row, cells: list[sqlite3.Row]) -> Frame:
    frame = Frame(
        source=row["source"],
        status=Status(row["status"]),
        cells=cells_from(db, row, cells),
        fault=FrameFault(row["fault"]) if row["fault"] else None,
        detail=row["reason"],
    )
    return (effect_from(row) or Effect()).shown_in(frame)


def position_from(db: sqlite3.Connection, row: Row) -> FieldPosition:
    if row["position"] is None:
        return schema_2.position_of(db, row["slide_id"], row["id"])
    return from_json(FieldPosition, json.loads(row["position"]))


def frame_rows(
    db: sqlite3.Connection, slide_id: int, frame_id: int
) -> tuple[Row, list[sqlite3.Row], list[sqlite3.Row]]:
    """A frame's own row, its cells, and its size if it has a picture."""
    (row,), cells, sizes = checked_rows(db, slide_id, Kind.FRAME, frame_id)
    return schema_2.frame_row(dict(row)), cells, sizes
