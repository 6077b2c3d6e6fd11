"""The pictures of fields and cells, and the footprints by which a scan knows its fields again."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from edge.base.errors import DamageError
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.registration.footprint import Footprint
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.review_crops import ReviewCrop
from edge.store import checksums
from edge.store.archived import check_not_archived
from edge.store.chain import Key, Kind
from edge.store.database import Part
from edge.store.focal_planes import kept_stacks, put_stack
from edge.store.reading import checked_large_row, checked_rows, not_stored
from edge.store.slide_record import FieldRecord
from edge.store.writing import note_later_pictures, put_large_rows

Kept = TypeVar("Kept", FieldPicture, ReviewCrop, Footprint)
_TABLES = {FieldPicture: "fields", ReviewCrop: "crops", Footprint: "footprints"}


def _read(db: sqlite3.Connection, kind: type[Kept], key: int) -> Kept | None:
    row = checked_large_row(db, _TABLES[kind], key)
    return kind(*(row[field.name] for field in fields(kind))) if row else None


def _if_sound(db: sqlite3.Connection, kind: type[Kept], key: int) -> Kept | None:
    try:
        return _read(db, kind, key)
    except DamageError:
        return None


def _put(
    db: sqlite3.Connection, keys: list[Key], kept: FieldPicture | ReviewCrop | Footprint
) -> None:
    if isinstance(kept, Footprint):
        put_large_rows(db, "footprints", keys, vars(kept) | {"links": b""})
    else:
        put_large_rows(db, _TABLES[type(kept)], keys, vars(kept), lost=not kept.jpeg)


def _parts(frame_id: int, cell_ids: Sequence[int], field: FieldRecord) -> Iterator[tuple[int, Any]]:
    yield frame_id, field.picture
    yield from zip(cell_ids, field.crops, strict=True)
    if field.footprint:
        yield frame_id, field.footprint


def put_field(
    db: sqlite3.Connection, frame_id: int, cell_ids: Sequence[int], field: FieldRecord
) -> None:
    alike = defaultdict[Any, list[Key]](list)  # Most cells have the same empty crop.
    for key, kept in _parts(frame_id, cell_ids, field):
        alike[kept].append(key)
    for kept, keys in alike.items():
        _put(db, keys, kept)
    for stack in field.stacks:
        put_stack(db, cell_ids, stack)


def kept_field(
    db: sqlite3.Connection,
    frame_id: int,
    size: sqlite3.Row,
    cell_ids: Sequence[int],
    position: FieldPosition,
    pictures: bool,
) -> FieldRecord:
    """The inverse of `put_field`, with an empty picture for each that is damaged or unwanted."""
    lost = FieldPicture(size["source_width"], size["source_height"], 0, 0, 0.0, b"")
    if not pictures:
        return FieldRecord(lost, (), position, None)
    return FieldRecord(
        _if_sound(db, FieldPicture, frame_id) or lost,
        tuple(_if_sound(db, ReviewCrop, n) or ReviewCrop(b"", 0.0) for n in cell_ids),
        position,
        _if_sound(db, Footprint, frame_id),
        tuple(kept_stacks(db, cell_ids)),
    )


class Pictures(Part):
    def field(self, field_id: int) -> FieldPicture:
        return self._picture(FieldPicture, field_id, "SELECT slide_id FROM frames WHERE id = ?")

    def crop(self, cell_id: int) -> ReviewCrop:
        owner = "SELECT slide_id FROM cells JOIN frames ON frames.id = frame_id WHERE cells.id = ?"
        return self._picture(ReviewCrop, cell_id, owner)

    def _picture(self, kind: type[Kept], key: int, owner: str) -> Kept:
        with self._reading() as db:
            if picture := _if_sound(db, kind, key):
                return picture
            for (slide_id,) in db.execute(owner, (key,)).fetchall():
                check_not_archived(db, slide_id)
            _read(db, kind, key)  # Raises if it is damaged.
        raise not_stored()

    def footprint(self, field_id: int) -> Footprint | None:
        """None once the slide takes no more frames."""
        with self._reading() as db:
            return _read(db, Footprint, field_id)

    def field_sizes(self, slide_id: int) -> tuple[int, int]:
        """How many field pictures a slide has, and how many bytes they take."""
        query = "SELECT count(*), total(length(jpeg)) FROM frames JOIN fields ON frame_id = id"
        with self._reading() as db:
            count, size = db.execute(f"{query} WHERE slide_id = ?", (slide_id,)).fetchone()
        return count, int(size)

    def mend(self, slide_id: int, frame_id: int, copy: FieldRecord) -> int:
        """Replace what is damaged of a field from a copy of it, and count the pictures mended.

        The copy must have the very bytes that were stored, where those are known.
        """
        mended = 0
        with self._writing() as db:
            _, cells, (size,) = checked_rows(db, slide_id, Kind.FRAME, frame_id)
            if (*size,) != (copy.picture.source_width, copy.picture.source_height):
                return 0
            for key, kept in _parts(frame_id, [cell["id"] for cell in cells], copy):
                table = _TABLES[type(kept)]
                recorded = checksums.recorded(db, table, key)
                if checksums.is_sound(db, table, key) or recorded is None:
                    continue
                if isinstance(kept, Footprint):
                    _put(db, [key], kept)
                elif kept.jpeg and recorded in (
                    checksums.LOST,
                    checksums.checksum_of(table, vars(kept)),
                ):
                    _put(db, [key], kept)
                    mended += 1
            if mended:
                note_later_pictures(db, slide_id)
        return mended

    def bring_back(self, slide_id: int, frame_id: int, copy: FieldRecord) -> None:
        """All of an archived field's pictures, from a sealed copy of that very frame."""
        with self._writing() as db:
            _, cells, (size,) = checked_rows(db, slide_id, Kind.FRAME, frame_id)
            if (*size,) != (copy.picture.source_width, copy.picture.source_height):
                raise ValueError("it is another field's picture")
            put_field(db, frame_id, [cell["id"] for cell in cells], replace(copy, footprint=None))

    def note_brought_back(self, slide_id: int) -> None:
        with self._writing() as db:
            note_later_pictures(db, slide_id)
