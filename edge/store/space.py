"""How much of its disk the store takes, how fast that grows, and giving room back."""

import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, replace

from edge.base.errors import StoreError
from edge.store.database import Database, Part
from edge.store.settings import OWN, Settings

DAY_S = 24 * 3600
# Whole weeks, so that days off count as often as they come.
DAYS_WATCHED = 28
# 8 MB, which is what SQLite's log may grow by while pages are moved.
PAGES_AT_ONCE = 2000
# Rewriting a larger store would keep a scan waiting for longer than it will.
LARGEST_REWRITTEN_MB = 200
_INCREMENTAL, _GROWTH = 2, f"{OWN}growth"
_PICTURE_BYTES = (
    "SELECT (SELECT total(length(jpeg)) FROM frames JOIN fields ON frame_id = id"
    " WHERE slide_id = :slide) + (SELECT total(length(jpeg)) + total(length(jpegs)) FROM frames"
    " JOIN cells ON frame_id = frames.id LEFT JOIN crops ON crops.cell_id = cells.id"
    " LEFT JOIN focal_planes ON focal_planes.cell_id = cells.id WHERE slide_id = :slide)"
)


@dataclass(frozen=True)
class _Reading:
    at_s: float
    stored_bytes: int


@dataclass(frozen=True)
class _Growth:
    """A reading for each day of work, as if nothing had been archived since."""

    readings: tuple[_Reading, ...] = ()


class Space(Part):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        self._database, self._settings = database, settings

    def _pragma(self, name: str) -> int:
        with self._reading() as db:
            return int(db.execute(f"PRAGMA {name}").fetchone()[0])

    def spare_bytes(self) -> int:
        """Room within the store's file, which new slides use before it grows."""
        with self._reading():
            return self._pragma("freelist_count") * self._pragma("page_size")

    def used_bytes(self) -> int:
        with self._reading():
            return self._pragma("page_count") * self._pragma("page_size") - self.spare_bytes()

    def picture_bytes(self, slide_id: int) -> int:
        with self._reading() as db:
            return int(db.execute(_PICTURE_BYTES, {"slide": slide_id}).fetchone()[0])

    def _readings(self) -> list[_Reading]:
        """Any from before the clock was put back are left out."""
        now, growth = time.time(), self._settings.get(_GROWTH, _Growth) or _Growth()
        return [each for each in growth.readings if 0 <= now - each.at_s <= DAYS_WATCHED * DAY_S]

    def take_reading(self) -> None:
        """Before a slide is added."""
        with self._writing():
            readings, now = self._readings(), time.time()
            if not readings or now // DAY_S > readings[-1].at_s // DAY_S:
                reading = _Reading(now, self.used_bytes())
                self._settings.put(_GROWTH, _Growth((*readings, reading)))

    def note_freed(self, size_bytes: int) -> None:
        """Negative for a slide that was brought back. Neither says how fast slides are scanned."""
        with self._writing():
            moved = (replace(r, stored_bytes=r.stored_bytes - size_bytes) for r in self._readings())
            self._settings.put(_GROWTH, _Growth(tuple(moved)))

    def bytes_a_day(self) -> float | None:
        """None while no slide has been added lately."""
        with self._reading():
            if not (readings := self._readings()):
                return None
            grown = self.used_bytes() - readings[0].stored_bytes
        return grown / max(1, (time.time() - readings[0].at_s) / DAY_S) if grown > 0 else None

    def trim(self) -> None:
        """Give back a little spare room, such as a finished scan's footprints leave.

        More would keep a person waiting, and the next slide uses it anyway.
        """
        with suppress(StoreError):
            spare = self._pragma("freelist_count")
            if 0 < spare <= PAGES_AT_ONCE and self._pragma("auto_vacuum") == _INCREMENTAL:
                self._database.outside_transaction("PRAGMA incremental_vacuum")

    def give_back(self) -> None:
        """Shorten the file by its spare room.

        One that release 0.2.0 made must be rewritten once for that. Until there is the time and
        the room to, it keeps its length.
        """
        if self._pragma("auto_vacuum") == _INCREMENTAL:
            while self.spare_bytes():
                self._database.outside_transaction(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
        elif self.spare_bytes():
            free_bytes = shutil.disk_usage(self._database.folder).free
            if self.used_bytes() < min(LARGEST_REWRITTEN_MB * 1e6, free_bytes / 3):
                self._database.outside_transaction("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        self._database.outside_transaction()
