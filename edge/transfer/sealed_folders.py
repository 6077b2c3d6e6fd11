"""Folders of sealed files, as backups and archives are, and how a slide lies in one.

    STEM.sealed      its record
    STEM-K.sealed    its frames from number K on, some 16 MB of them

Each is a file of records (`record_files.py`) within a seal, small enough to be opened in memory.
"""

import io
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from edge.base.durable import flush_and_forget, sync_folder
from edge.base.errors import DamageError, StoreError
from edge.base.i18n import _
from edge.bundle.files import MAX_BUNDLE_MB
from edge.rules.programme_key import ProgrammeKey
from edge.store.keys import Keyring
from edge.store.slide_record import RECORD_VERSION, FrameRecord, SlideCopy, SlideRecord
from edge.transfer.record_files import DAMAGE, RecordReader, RecordWriter
from edge.transfer.sealing import sealing, unseal
from edge.transfer.steps import Progress

T = TypeVar("T")
SUFFIX = ".sealed"
PART_MB = 16
# A bundle is the largest thing in one file.
MAX_FILE_MB = MAX_BUNDLE_MB + 100
_VERSION, _RECORD = "version", "record"


@dataclass(frozen=True)
class FiledSlide:
    """`starts` has the first frame of each of its files. It is None if its frames are elsewhere."""

    record: SlideRecord
    starts: tuple[int, ...] | None


class SealedFolder:
    """`purpose` is sealed into each file with its name. What cannot be read is a DamageError."""

    def __init__(self, path: Path, purpose: str, ring: Keyring) -> None:
        self.path, self._purpose, self.ring = path, purpose, ring
        self.written_names, self.read_names = set[str](), set[str]()
        self.key: ProgrammeKey | None = None  # Of the file that was last read.

    def names(self) -> list[str]:
        files = self.path.rglob(f"[!.]*{SUFFIX}")
        return sorted(file.relative_to(self.path).with_suffix("").as_posix() for file in files)

    @contextmanager
    def writing(self, name: str) -> Iterator[zipfile.ZipFile]:
        """The folder itself is never made, which could be in the place of a pulled stick."""
        path = self.path / f"{name}{SUFFIX}"
        if path.parent != self.path and not path.parent.is_dir():
            path.parent.mkdir(mode=0o700)
            sync_folder(self.path)
        path.touch(mode=0o600, exist_ok=False)
        with (
            path.open("r+b") as file,
            sealing(self.ring.require_current(), f"{self._purpose}/{name}", file) as plain,
            zipfile.ZipFile(plain, "w") as archive,
        ):
            yield archive
        flush_and_forget(path)
        self.written_names.add(name)

    def discard(self, stem: str) -> None:
        """What has been written of a slide."""
        for path in self.path.glob(f"{stem}[-.]*"):
            path.unlink()
            self.written_names.discard(path.relative_to(self.path).with_suffix("").as_posix())

    def read(self, name: str) -> io.BytesIO:
        path, plain = self.path / f"{name}{SUFFIX}", io.BytesIO()
        try:
            if not path.is_file() or path.stat().st_size > MAX_FILE_MB * 1e6:
                raise ValueError("it is missing, or too large")
            with path.open("rb") as file:
                self.key = unseal(self.ring, f"{self._purpose}/{name}", file, plain)
        except (OSError, *DAMAGE) as error:  # One bad block must not keep out the other slides.
            raise DamageError(_("%(file)s is missing or damaged.") % {"file": path}) from error
        self.read_names.add(name)
        return plain

    def put(self, name: str, record: object) -> None:
        with self.writing(name) as archive:
            records = RecordWriter(archive)
            records.put(_VERSION, RECORD_VERSION)
            records.put(_RECORD, record)

    def get(self, kind: type[T], name: str) -> T:
        records = RecordReader(self.read(name))
        if records.get(int, _VERSION) > RECORD_VERSION:
            message = _("%(file)s was written by a later edge-screen: update this one.")
            raise StoreError(message % {"file": self.path})
        return records.get(kind, _RECORD)

    def put_record(self, stem: str, record: SlideRecord) -> None:
        self.put(stem, FiledSlide(record, None))

    def put_slide(self, stem: str, copy: SlideCopy, progress: Progress) -> None:
        at, count, starts = 0, len(copy.record.frames), []
        while at < count:
            starts.append(at)
            with self.writing(f"{stem}-{at}") as archive:
                records = RecordWriter(archive)
                while at < count and archive.start_dir < PART_MB * 1e6:
                    progress(at / count)
                    records.put(str(at), copy.frame(at))
                    at += 1
        self.put(stem, FiledSlide(copy.record, tuple(starts)))

    def filed(self, stem: str) -> FiledSlide:
        return self.get(FiledSlide, stem)

    def frames(self, stem: str, starts: tuple[int, ...]) -> Callable[[int], FrameRecord]:
        @lru_cache(1)
        def part(start: int) -> RecordReader:
            return RecordReader(self.read(f"{stem}-{start}"))

        return lambda at: part(starts[bisect_right(starts, at) - 1]).get(FrameRecord, str(at))

    def slide(self, stem: str) -> SlideCopy:
        filed = self.filed(stem)
        return SlideCopy(filed.record, self.frames(stem, filed.starts or ()))
