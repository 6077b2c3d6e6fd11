"""Frames and their cells in the store. They are only ever added."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace

from edge.base.records import Cell, Frame, Status
from edge.base.typed_json import from_json
from edge.imaging.registration.positions import FieldPosition
from edge.rules.ledger import FrameState
from edge.rules.marks import CellKey, Spot
from edge.rules.tally import Effect
from edge.store import chain
from edge.store.archived import check_not_archived
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.frame_cache import FrameCache
from edge.store.frame_rows import (
    cell_values,
    cells_from,
    effect_from,
    frame_from,
    frame_rows,
    position_from,
)
from edge.store.pictures import kept_field, put_field
from edge.store.reading import checked_keys, checked_rows, damage, not_stored
from edge.store.records import StoredCell, StoredField, StoredFrame
from edge.store.slide_record import FrameKey, FrameRecord
from edge.store.writing import as_json, changing, insert


class Frames(Part):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._cell_ids = FrameCache[tuple[int, ...]](Kind.RANKS)

    def add(self, slide_id: int, record: FrameRecord) -> int:
        """Every frame comes in here, from a scan, a parcel or a backup. Returns its number."""
        frame, field = record.frame, record.field
        values = {
            "slide_id": slide_id,
            **asdict(record.key),
            "fault": frame.fault,
            "reason": frame.detail,
            "effect": as_json(record.effect) if record.effect else None,
            "position": as_json(field.position) if field else None,
        }
        with self._writing() as db:
            check_not_archived(db, slide_id)  # Its archive would lack the frame.
            with changing(db, slide_id):  # A new field outdates a sign-off on the worklist.
                frame_id = insert(db, "frames", values)
            if field:
                cells = ({"frame_id": frame_id, **cell_values(cell)} for cell in frame.cells)
                put_field(db, frame_id, [insert(db, "cells", cell) for cell in cells], field)
            if frame.status is Status.SCREENED:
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
            rows = (frame_rows(db, slide_id, n)[0] for n in self.ids(slide_id))
            return {
                row["id"]: FrameKey(row["source"], Status(row["status"]), row["digest"])
                for row in rows
            }

    def get(self, slide_id: int, frame_id: int) -> Frame:
        with self._reading() as db:
            row, cells, _ = frame_rows(db, slide_id, frame_id)
            return frame_from(db, row, cells)

    def of_slide(self, slide_id: int) -> Iterator[Frame]:
        """Damage to any of them is raised before the first is given."""
        states, plain = self.states(slide_id), FrameState()
        return (
            replace(self.get(slide_id, n), withdrawn=states.get(n, plain).withdrawn)
            for n in self.keys(slide_id)
        )

    def with_effects(self, slide_id: int) -> Iterator[tuple[Frame, Effect | None]]:
        records = (self.record(slide_id, n, pictures=False) for n in self.ids(slide_id))
        return ((record.frame, record.effect) for record in records)

    def stored(self, slide_id: int, frame_ids: Iterable[int]) -> list[StoredFrame]:
        with self._reading() as db:
            places = {frame_id: at for at, frame_id in enumerate(self.ids(slide_id))}
            return [
                StoredFrame(n, places[n], self.get(slide_id, n), self._state(db, slide_id, n))
                for n in frame_ids
            ]

    def any_read(self, slide_id: int) -> bool:
        with self._reading():
            frames = (self.get(slide_id, frame_id) for frame_id in self.ids(slide_id))
            return any(frame.status is not Status.UNREADABLE for frame in frames)

    def states(self, slide_id: int) -> dict[int, FrameState]:
        """By number, of the frames that have ever had any but the plain one."""
        with self._reading() as db:
            keys = checked_keys(db, slide_id, Kind.STATE)
            return {frame_id: self._state(db, slide_id, frame_id) for frame_id in keys}

    def open_gaps(self, slide_id: int) -> list[int]:
        return [frame_id for frame_id, state in self.states(slide_id).items() if state.open_gap]

    def set_states(self, slide_id: int, states: Mapping[int, FrameState]) -> None:
        with self._writing() as db:
            for frame_id, state in states.items():
                if state != self._state(db, slide_id, frame_id):
                    values = {"frame_id": frame_id, "slide_id": slide_id, "state": as_json(state)}
                    insert(db, "frame_states", values, "REPLACE")
                    chain.enter(db, slide_id, Kind.STATE, frame_id)

    def sharing_pictures(self, slide_id: int) -> list[int]:
        """The other slides that count a field with the very same pixels as one that this counts."""
        query = (
            "SELECT ours.id, theirs.slide_id, theirs.id FROM frames ours"
            " JOIN frames theirs ON theirs.digest = ours.digest"
            " AND theirs.slide_id != ours.slide_id"
            " WHERE ours.slide_id = ? AND ours.status = 'screened' AND theirs.status = 'screened'"
        )
        with self._reading() as db:
            others: set[int] = set()
            for ours, other, theirs in db.execute(query, (slide_id,)).fetchall():
                both = (slide_id, ours), (other, theirs)
                if other not in others and not any(self._state(db, *at).withdrawn for at in both):
                    others.add(other)
        return sorted(others)

    def _state(self, db: sqlite3.Connection, slide_id: int, frame_id: int) -> FrameState:
        if chain.digest_entered(db, slide_id, Kind.STATE, frame_id) is None:
            return FrameState()
        ((row,),) = checked_rows(db, slide_id, Kind.STATE, frame_id)
        return from_json(FrameState, json.loads(row["state"]))

    def record(self, slide_id: int, frame_id: int, pictures: bool = True) -> FrameRecord:
        """Damaged pictures are left empty, so that they do not cost the results."""
        with self._reading() as db:
            row, cells, sizes = frame_rows(db, slide_id, frame_id)
            field = None
            if sizes:
                cell_ids = [cell["id"] for cell in cells]
                field = kept_field(
                    db, frame_id, sizes[0], cell_ids, position_from(db, row), pictures
                )
            return FrameRecord(frame_from(db, row, cells), row["digest"], field, effect_from(row))

    def positions(self, slide_id: int) -> dict[int, FieldPosition]:
        """Each field's, by number and in order."""
        with self._reading() as db:
            return {
                n: position_from(db, frame_rows(db, slide_id, n)[0])
                for n in self.field_ids(slide_id)
            }

    def field(self, field_id: int) -> StoredField:
        with self._reading() as db:
            found = db.execute("SELECT slide_id FROM frames WHERE id = ?", (field_id,)).fetchone()
            if found is None:
                raise not_stored()
            slide_id = found["slide_id"]
            row, cells, sizes = frame_rows(db, slide_id, field_id)
            (slide,), *_ = checked_rows(db, slide_id, Kind.SLIDE, slide_id)
            dropped = self._state(db, slide_id, field_id).dropped
            found = cells_from(db, row, cells)
        if not sizes:
            raise not_stored()
        width, height = sizes[0]
        stored = (
            StoredCell(cell["id"], slide_id, field_id, found[at], at in dropped)
            for at, cell in enumerate(cells)
        )
        return StoredField(
            field_id, slide_id, row["source"], width, height, slide["um_per_px"], tuple(stored)
        )

    def cells(self, cell_ids: Iterable[CellKey]) -> list[StoredCell]:
        cell_ids, known = list(cell_ids), dict[CellKey, StoredCell]()
        with self._reading() as db:
            for cell_id in cell_ids:
                if cell_id in known:
                    continue
                if isinstance(cell_id, Spot):
                    known[cell_id] = self._missed(cell_id)
                    continue
                row = db.execute("SELECT frame_id FROM cells WHERE id = ?", (cell_id,)).fetchone()
                if row is None:
                    raise not_stored()
                field = self.field(row["frame_id"])
                known |= {cell.id: cell for cell in field.cells}
                if cell_id not in known:  # It has strayed from its own field.
                    raise damage(db, field.slide_id)
        return [known[cell_id] for cell_id in cell_ids]

    def _missed(self, spot: Spot) -> StoredCell:
        field = self.field(spot.frame)
        if not (0 <= spot.x < field.width and 0 <= spot.y < field.height):
            raise not_stored()
        unjudged = Cell("", 0.0, False, {}, None, spot.x, spot.y)
        return StoredCell(spot, field.slide_id, field.id, unjudged)

    def cells_as_found(self, slide_id: int) -> list[int]:
        """All that were ever stored, in an order that is the same in every store."""

        def read(field_id: int) -> tuple[int, ...]:
            return tuple(row["id"] for row in checked_rows(db, slide_id, Kind.RANKS, field_id)[0])

        with self._reading() as db:
            fields = self._cell_ids.of(db, slide_id, read)
        return [cell_id for cells in fields.values() for cell_id in cells]

    def ranking(self, slide_id: int) -> list[int]:
        """The cells that count, most suspicious first, and among equals as found."""
        with self._reading():
            fields, states = self._scores(slide_id), self.states(slide_id)
        scores = {
            cell_id: score
            for field_id, cells in fields.items()
            for at, (cell_id, score) in enumerate(cells)
            if field_id not in states or at not in states[field_id].dropped
        }
        return sorted(scores, key=scores.__getitem__, reverse=True)

    def _scores(self, slide_id: int) -> dict[int, list[sqlite3.Row]]:
        with self._reading() as db:
            return {
                n: checked_rows(db, slide_id, Kind.RANKS, n)[0] for n in self.field_ids(slide_id)
            }
