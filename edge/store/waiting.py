"""Frames that have been captured and not yet screened.

They are files beside the database, so that a long queue gives its room back as it is worked off.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from edge.base.durable import make_folder, sync_folder, write_atomically
from edge.base.errors import DamageError, StoreError
from edge.base.faults import FrameFault
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.imaging.registration.positions import Tracked
from edge.store.database import Database, Part
from edge.store.reading import not_stored
from edge.store.writing import as_json

FOLDER, SUFFIX, FINISH = "waiting", ".frame", "finish"


@dataclass(frozen=True)
class Captured:
    """`digest` is of the camera's own pixels, in hexadecimal. `fault` is what its checks found."""

    source: str
    digest: str
    fault: FrameFault | None
    tracked: Tracked | None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = _("Captured fields cannot be kept or read (%(why)s): check the data disk.")
        raise StoreError(message % {"why": error.strerror}) from error


class Queue:
    """One slide's frames, by number. A file is a checksum, a line of JSON, and any JPEG."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def numbers(self) -> list[int]:
        """In the order captured."""
        with _explained(), suppress(FileNotFoundError):
            names = [path.stem for path in self._folder.iterdir() if path.suffix == SUFFIX]
            return sorted(int(name) for name in names if name.isdecimal())
        return []

    def add(self, number: int, captured: Captured, jpeg: bytes) -> None:
        """It is durable on return."""
        content = as_json(captured).encode() + b"\n" + jpeg
        self._write(self._path(number), hashlib.sha256(content).digest() + content)

    def read(self, number: int) -> tuple[Captured, bytes]:
        written = b""
        with _explained(), suppress(FileNotFoundError):
            written = self._path(number).read_bytes()
        checksum, content = written[:32], written[32:]
        if hashlib.sha256(content).digest() != checksum:
            raise DamageError(
                _("This field was lost or damaged on the disk before it was screened.")
            )
        heading, _end, jpeg = content.partition(b"\n")
        return from_json(Captured, json.loads(heading)), jpeg

    def remove(self, number: int) -> None:
        """Once it is in the store. A power cut may bring it back."""
        with _explained():
            self._path(number).unlink(missing_ok=True)

    @property
    def ends_slide(self) -> bool:
        """Whether the slide is to be finished once these frames are screened."""
        return (self._folder / FINISH).exists()

    @property
    def last(self) -> int:
        """The highest number that it is known to have held, or 0."""
        noted = ""
        with suppress(OSError, ValueError):
            noted = (self._folder / FINISH).read_text()
        return max([int(noted) if noted.isdecimal() else 0, *self.numbers()])

    def end_slide(self, ends: bool) -> None:
        if ends:
            self._write(self._folder / FINISH, str(self.last).encode())
        elif self.ends_slide:
            with _explained():
                (self._folder / FINISH).unlink()
                sync_folder(self._folder)

    def tidy(self) -> None:
        """For whoever holds the slide. An empty queue leaves nothing behind."""
        if not self.numbers():
            with suppress(OSError):
                for path in self._folder.iterdir():
                    path.unlink()
                self._folder.rmdir()
                sync_folder(self._folder.parent)

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:07}{SUFFIX}"

    def _write(self, path: Path, content: bytes) -> None:
        with _explained():
            make_folder(self._folder.parent)
            make_folder(self._folder)
            write_atomically(path, content)


class Waiting(Part):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._folder = database.folder / FOLDER

    def of(self, slide_id: int) -> Queue:
        with self._reading() as db:
            row = db.execute("SELECT uid FROM slides WHERE id = ?", (slide_id,)).fetchone()
        if row is None:
            raise not_stored()
        return Queue(self._folder / _folder_name(row["uid"]))

    def count(self, slide_id: int) -> int:
        return len(self.of(slide_id).numbers())

    def slide_ids(self) -> list[int]:
        """Those that have a queue, in the order begun."""
        if not (names := {path.name for path in self._folder.glob("*")}):
            return []
        with self._reading() as db:
            rows = db.execute("SELECT id, uid FROM slides WHERE NOT sealed ORDER BY id")
            return [row["id"] for row in rows if _folder_name(row["uid"]) in names]


def _folder_name(uid: str) -> str:
    """A parcel may have given the slide any text as its uid."""
    return str(uid).encode().hex()[:64]
