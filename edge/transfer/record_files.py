"""Typed records in a ZIP file, whose checksums catch a stick that was pulled out too soon.

A record NAME is the entry NAME.json. Its pictures and other bytes stand there as their length, and
lie in NAME.bin, in order. A slide's frame K is the record NAME/K.
"""

import io
import json
import zipfile
from collections.abc import Iterable
from typing import IO, Any, TypeVar

from edge.base.typed_json import from_json
from edge.store.slide_record import FrameRecord, SlideCopy, SlideRecord

T = TypeVar("T")

# Above the largest manifest with the keys of a whole smear's frames, and the largest frame.
MAX_JSON_MB = 64
MAX_BYTES_MB = 128
# What Python's ZIP and JSON readers, and a record's own checks, raise on bytes that are not theirs.
DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    LookupError,
    NotImplementedError,
    OverflowError,
    RecursionError,
    ValueError,
)


class RecordWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def put(self, name: str, record: object) -> None:
        blobs: list[bytes] = []

        def plain(value: object) -> dict[str, object]:
            if isinstance(value, bytes):
                blobs.append(value)
                return {"$bytes": len(value)}
            return vars(value)

        # With no date, because ZIP refuses one before 1980, which a rig's clock may show.
        self._archive.writestr(zipfile.ZipInfo(f"{name}.json"), json.dumps(record, default=plain))
        if blobs:
            self._archive.writestr(zipfile.ZipInfo(f"{name}.bin"), b"".join(blobs))

    def put_slide(self, name: str, record: SlideRecord, frames: Iterable[FrameRecord]) -> None:
        self.put(name, record)
        for at, frame in enumerate(frames):
            self.put(f"{name}/{at}", frame)


class RecordReader:
    """Nothing is unpacked onto the disk. Anything wrong with the file raises one of `DAMAGE`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(file)
        self._names = set(self._archive.namelist())

    def __len__(self) -> int:
        return len(self._names)

    def get(self, kind: type[T], name: str) -> T:
        has_bytes = f"{name}.bin" in self._names
        blobs = io.BytesIO(self._entry(f"{name}.bin", MAX_BYTES_MB) if has_bytes else b"")

        def with_bytes(value: dict[str, Any]) -> Any:
            if "$bytes" not in value:
                return value
            blob = blobs.read(length := from_json(int, value["$bytes"]))
            if len(blob) != length:
                raise ValueError("a picture is cut short")
            return blob

        text = self._entry(f"{name}.json", MAX_JSON_MB)
        return from_json(kind, json.loads(text, object_hook=with_bytes))

    def slide(self, name: str) -> SlideCopy:
        record = self.get(SlideRecord, name)
        return SlideCopy(record, lambda at: self.get(FrameRecord, f"{name}/{at}"))

    def _entry(self, name: str, limit_mb: int) -> bytes:
        entry = self._archive.getinfo(name)
        # Entries are never compressed or encrypted, so a small one cannot swell to fill the disk.
        plain = entry.compress_type == zipfile.ZIP_STORED and not entry.flag_bits & 1
        if not plain or entry.header_offset < 0:
            raise ValueError(f"{name} is not stored plainly")
        if max(entry.file_size, entry.compress_size) > limit_mb * 1e6:
            raise ValueError(f"{name} is past the limit of {limit_mb} MB")
        return self._archive.read(entry)
