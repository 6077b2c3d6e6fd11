"""Whether frames from a parcel or a backup fit on the disk, without its reserve."""

from collections.abc import Iterable

from edge.store import room
from edge.store.slide_record import FrameRecord
from edge.store.store import Store

# What the store adds to a frame's pictures: rows, checksums, indexes and pages that are part empty.
FRAME_BYTES, CELL_BYTES = 8_000, 2_000


def bytes_in_store(record: FrameRecord) -> int:
    size = FRAME_BYTES + CELL_BYTES * len(record.frame.cells)
    if field := record.field:
        size += len(field.picture.jpeg) + sum(len(crop.jpeg) for crop in field.crops)
        size += sum(map(len, vars(field.footprint).values())) if field.footprint else 0
        size += sum(len(plane.jpeg) for stack in field.stacks for plane in stack.planes)
    return size


def check_room_for(store: Store, frames: Iterable[FrameRecord]) -> None:
    """Before the first is written, since SQLite's log keeps its size after a rollback."""
    room.check_room_to_store(store.folder, sum(map(bytes_in_store, frames)))
