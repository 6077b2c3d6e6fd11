"""The files that were chosen for a slide, in the store."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from edge.base.records import Status
from edge.rules.chosen_files import Arrival, ChosenFile, FileList, ListedFile
from edge.store import chain
from edge.store.chain import Kind
from edge.store.database import Database, Part
from edge.store.reading import checked_keys, checked_rows, damage
from edge.store.slides import Slides
from edge.store.writing import insert


def _rows(db: sqlite3.Connection, slide_id: int) -> list[sqlite3.Row]:
    """A slide's rows are one entry of the chain, so that a long list is checked in one go."""
    if not checked_keys(db, slide_id, Kind.CHOSEN):
        return []
    return checked_rows(db, slide_id, Kind.CHOSEN, slide_id)[0]


class ChosenFiles(Part):
    def __init__(self, database: Database, slides: Slides) -> None:
        super().__init__(database)
        self._slides = slides

    def add(self, slide_id: int, files: Sequence[ListedFile]) -> None:
        if not files:
            return
        with self._changing(slide_id) as db:
            for each in files:
                own = {"slide_id": slide_id, "source": each.source, "offered_for": each.offered_for}
                insert(db, "chosen_files", own | vars(each.file))

    def remove(self, slide_id: int, source: str) -> None:
        """For a source with no frame, whose file has been listed under another."""
        query = "DELETE FROM chosen_files WHERE slide_id = ? AND source = ?"
        with self._changing(slide_id) as db:
            db.execute(query, (slide_id, source))

    def listed(self, slide_id: int) -> tuple[ListedFile, ...]:
        with self._reading() as db:
            rows = _rows(db, slide_id)
        files = (ChosenFile(row["name"], row["size"], row["crc"]) for row in rows)
        return tuple(
            ListedFile(row["source"], file, row["offered_for"])
            for row, file in zip(rows, files, strict=True)
        )

    def file_list(self, slide_id: int) -> FileList:
        """Quick enough for every upload, since it checks no frame. Opening a `Scan` does that."""
        query = "SELECT source, status FROM frames WHERE slide_id = ? ORDER BY id"
        with self._reading() as db:
            withdrawn = self._slides.history(slide_id).withdrawn
            try:
                arrivals = [
                    Arrival(source, Status(status), at in withdrawn)
                    for at, (source, status) in enumerate(db.execute(query, (slide_id,)))
                ]
            except ValueError as error:
                raise damage(db, slide_id) from error
            return FileList(self.listed(slide_id), arrivals)

    def version(self, slide_id: int) -> str:
        """It changes whenever the slide's `file_list` does."""
        tables = ("chosen_files", "frames", "corrections")
        with self._reading() as db:
            queries = (f"SELECT count(*) FROM {table} WHERE slide_id = ?" for table in tables)
            return "-".join(str(db.execute(query, (slide_id,)).fetchone()[0]) for query in queries)

    @contextmanager
    def _changing(self, slide_id: int) -> Iterator[sqlite3.Connection]:
        with self._writing() as db:
            _rows(db, slide_id)  # Or damage would be entered along with the change.
            yield db
            chain.enter(db, slide_id, Kind.CHOSEN, slide_id)
