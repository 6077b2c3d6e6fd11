"""Cells' focal planes in the store. Each cell's are one row, with a checksum like any picture."""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence

from edge.base.errors import DamageError
from edge.store import checksums
from edge.store.archived import whereabouts_of
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.reading import checked_large_row, checked_rows, not_stored
from edge.store.slide_record import FocalPlane, FocalStack
from edge.store.slides import Slides
from edge.store.writing import Values, note_later_pictures, put_large_rows

TABLE = "focal_planes"
# A row that has gone still has its checksum, and a row that has strayed here has none.
CELLS_WITH_PLANES = (
    "SELECT cells.id FROM frames JOIN cells ON frame_id = frames.id WHERE slide_id = ?"
    f" AND (EXISTS (SELECT 1 FROM checksums WHERE of_table = '{TABLE}' AND key = +cells.id)"
    f" OR EXISTS (SELECT 1 FROM {TABLE} WHERE cell_id = cells.id)) ORDER BY 1"
)


def _values(planes: Sequence[FocalPlane]) -> Values:
    listed = [[float(each.offset_um), float(each.um_per_px), len(each.jpeg)] for each in planes]
    return {"planes": json.dumps(listed), "jpegs": b"".join(each.jpeg for each in planes)}


def _read(db: sqlite3.Connection, cell_id: int) -> tuple[FocalPlane, ...]:
    if (row := checked_large_row(db, TABLE, cell_id)) is None:
        return ()
    jpegs = io.BytesIO(row["jpegs"])
    listed = json.loads(row["planes"])
    return tuple(FocalPlane(offset, scale, jpegs.read(size)) for offset, scale, size in listed)


def put_stack(db: sqlite3.Connection, cell_ids: Sequence[int], stack: FocalStack) -> None:
    """`cell_ids` are those of its frame."""
    put_large_rows(db, TABLE, [cell_ids[stack.cell]], _values(stack.planes), lost=not stack.planes)


def kept_stacks(db: sqlite3.Connection, cell_ids: Sequence[int]) -> Iterator[FocalStack]:
    """Those of a frame's cells. One that is damaged has no planes."""
    for at, cell_id in enumerate(cell_ids):
        try:
            if planes := _read(db, cell_id):
                yield FocalStack(at, planes)
        except DamageError:
            yield FocalStack(at, ())


class FocalPlanes(Part):
    def __init__(self, database: Database, slides: Slides) -> None:
        super().__init__(database)
        self._slides = slides

    def add(self, slide_id: int, cell_id: int, planes: Sequence[FocalPlane]) -> None:
        """In any order, while the slide still takes frames. A cell keeps the first that it got."""
        if not planes:
            raise ValueError("there are no planes to add")
        stack = FocalStack(0, tuple(sorted(planes, key=lambda plane: plane.offset_um)))
        owner = "SELECT slide_id FROM cells JOIN frames ON frames.id = frame_id WHERE cells.id = ?"
        with self._writing() as db:
            self._slides.check_resumable(slide_id)
            if [row[0] for row in db.execute(owner, (cell_id,))] != [slide_id]:
                raise not_stored()
            if checksums.recorded(db, TABLE, cell_id) is None:
                put_stack(db, [cell_id], stack)
                note_later_pictures(db, slide_id)

    def cells(self, slide_id: int) -> list[int]:
        """Those that have planes, even damaged ones."""
        with self._reading() as db:
            return [cell_id for (cell_id,) in db.execute(CELLS_WITH_PLANES, (slide_id,))]

    def of_cell(self, cell_id: int) -> tuple[FocalPlane, ...]:
        """The lowest offset first. Most cells have none."""
        with self._reading() as db:
            return _read(db, cell_id)

    def take(self, slide_id: int, frame_id: int, stacks: Sequence[FocalStack]) -> int:
        """From a copy of a frame: those that this store lacks, or has damaged. Returns how many.

        Damage is mended only with the very bytes that were stored, where those are known.
        """
        taken = 0
        with self._writing() as db:
            if whereabouts_of(db, slide_id):
                return 0
            cell_ids = [cell["id"] for cell in checked_rows(db, slide_id, Kind.FRAME, frame_id)[1]]
            for stack in stacks:
                cell_id = cell_ids[stack.cell]
                fitting = None, checksums.LOST, checksums.checksum_of(TABLE, _values(stack.planes))
                wanted = checksums.recorded(db, TABLE, cell_id) in fitting
                if stack.planes and wanted and not checksums.is_sound(db, TABLE, cell_id):
                    put_stack(db, cell_ids, stack)
                    taken += 1
            if taken:
                note_later_pictures(db, slide_id)
        return taken
