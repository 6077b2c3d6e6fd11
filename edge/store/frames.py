"""Frames and their cells in the store. They are only ever added."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from edge.base.faults import FrameFault
from edge.base.records import Cell, FmmnOpinion, Frame, Status
from edge.base.typed_json import from_json
from edge.imaging.registration.positions import FieldPosition
from edge.store import chain
from edge.store.chain import Kind
from edge.store.database import Part
from edge.store.pictures import kept_field, put_field
from edge.store.reading import checked_keys, checked_rows, damage, not_stored
from edge.store.records import StoredCell, StoredField
from edge.store.slide_record import FrameKey, FrameRecord
from edge.store.writing import Values, as_json, changing, insert


def _cell_values(cell: Cell) -> Values:
    values = vars(cell) | {"members": json.dumps(cell.members, separators=(",", ":"))}
    del values["fmmn"]
    if cell.fmmn:
        values |= {"fmmn_label": cell.fmmn.label, "fmmn_membership": cell.fmmn.membership}
    return values


def _cell_from(row: sqlite3.Row) -> Cell:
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
    )


def _frame_from(row: sqlite3.Row, cells: Iterable[sqlite3.Row]) -> Frame:
    fault = FrameFault(row["fault"]) if row["fault"] else None
    status = Status(row["status"])
    return Frame(row["source"], status, (*map(_cell_from, cells),), fault, row["reason"])


def _position_from(row: sqlite3.Row) -> FieldPosition:
    return from_json(FieldPosition, json.loads(row["position"] or "{}"))


class Frames(Part):
    def add(self, slide_id: int, record: FrameRecord) -> int:
        """Every frame comes in here, from a scan, a parcel or a backup. Returns its number."""
        frame, field = record.frame, record.field
        values = {
            "slide_id": slide_id,
            **asdict(record.key),
            "fault": frame.fault,
            "reason": frame.detail,
            "position": as_json(field.position) if field else None,
        }
        with self._writing() as db:
            with changing(db, slide_id):  # A new field outdates a sign-off on the worklist.
                frame_id = insert(db, "frames", values)
            if field:
                cells = ({"frame_id": frame_id, **_cell_values(cell)} for cell in frame.cells)
                put_field(db, frame_id, [insert(db, "cells", cell) for cell in cells], field)
                chain.enter(db, slide_id, Kind.RANKS, frame_id)
            chain.enter(db, slide_id, Kind.FRAME, frame_id)
        return frame_id

    def ids(self, slide_id: int) -> list[int]:
        """In the order in which they were screened."""
        with self._reading() as db:
            return checked_keys(db, slide_id, Kind.FRAME)

    def field_ids(self, slide_id: int) -> list[int]:
        """Those of the screened frames."""
        with self._reading() as db:
            return checked_keys(db, slide_id, Kind.RANKS)

    def last_id(self, slide_id: int) -> int | None:
        with self._reading() as db:
            query = "SELECT max(id) FROM frames WHERE slide_id = ?"
            last: int | None = db.execute(query, (slide_id,)).fetchone()[0]
        return last

    def keys(self, slide_id: int) -> dict[int, FrameKey]:
        """By number, in order. Reading them checks every frame and cell of the slide."""
        with self._reading() as db:
            rows = (checked_rows(db, slide_id, Kind.FRAME, n)[0][0] for n in self.ids(slide_id))
            return {
                row["id"]: FrameKey(row["source"], Status(row["status"]), row["digest"])
                for row in rows
            }

    def get(self, slide_id: int, frame_id: int) -> Frame:
        with self._reading() as db:
            (row,), cells, _ = checked_rows(db, slide_id, Kind.FRAME, frame_id)
        return _frame_from(row, cells)

    def of_slide(self, slide_id: int) -> Iterator[Frame]:
        """Damage to any of them is raised before the first is given."""
        return (self.get(slide_id, frame_id) for frame_id in self.keys(slide_id))

    def set_aside(self, slide_id: int, most: int) -> list[Frame]:
        """The latest frames that were not screened."""
        with self._reading():
            others = set(self.ids(slide_id)) - set(self.field_ids(slide_id))
            return [self.get(slide_id, n) for n in sorted(others, reverse=True)[:most]]

    def record(self, slide_id: int, frame_id: int) -> FrameRecord:
        """Damaged pictures are left empty, so that they do not cost the results."""
        with self._reading() as db:
            (row,), cells, sizes = checked_rows(db, slide_id, Kind.FRAME, frame_id)
            field = None
            if sizes:
                cell_ids = [cell["id"] for cell in cells]
                field = kept_field(db, frame_id, sizes[0], cell_ids, _position_from(row))
        return FrameRecord(_frame_from(row, cells), row["digest"], field)

    def positions(self, slide_id: int) -> dict[int, FieldPosition]:
        """Each field's, by number and in order."""
        with self._reading() as db:
            return {
                n: _position_from(checked_rows(db, slide_id, Kind.FRAME, n)[0][0])
                for n in self.field_ids(slide_id)
            }

    def field(self, field_id: int) -> StoredField:
        with self._reading() as db:
            found = db.execute("SELECT slide_id FROM frames WHERE id = ?", (field_id,)).fetchone()
            if found is None:
                raise not_stored()
            slide_id = found["slide_id"]
            (row,), cells, sizes = checked_rows(db, slide_id, Kind.FRAME, field_id)
            (slide,), *_ = checked_rows(db, slide_id, Kind.SLIDE, slide_id)
        if not sizes:
            raise not_stored()
        width, height = sizes[0]
        stored = (StoredCell(c["id"], slide_id, field_id, _cell_from(c)) for c in cells)
        return StoredField(
            field_id, slide_id, row["source"], width, height, slide["um_per_px"], tuple(stored)
        )

    def cells(self, cell_ids: Iterable[int]) -> list[StoredCell]:
        cell_ids, known = list(cell_ids), dict[int, StoredCell]()
        with self._reading() as db:
            for cell_id in cell_ids:
                if cell_id in known:
                    continue
                row = db.execute("SELECT frame_id FROM cells WHERE id = ?", (cell_id,)).fetchone()
                if row is None:
                    raise not_stored()
                field = self.field(row["frame_id"])
                known |= {cell.id: cell for cell in field.cells}
                if cell_id not in known:  # It has strayed from its own field.
                    raise damage(db, field.slide_id)
        return [known[cell_id] for cell_id in cell_ids]

    def cells_as_found(self, slide_id: int) -> list[int]:
        return list(self._abnormalities(slide_id))

    def ranking(self, slide_id: int) -> list[int]:
        """The slide's cells, most suspicious first, and among equals as found."""
        scores = self._abnormalities(slide_id)
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def _abnormalities(self, slide_id: int) -> dict[int, float]:
        with self._reading() as db:
            fields = (checked_rows(db, slide_id, Kind.RANKS, n) for n in self.field_ids(slide_id))
            return {cell_id: score for (rows,) in fields for cell_id, score in rows}
