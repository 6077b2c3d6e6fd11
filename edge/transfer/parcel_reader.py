"""Reading a parcel, which may be damaged or may be no parcel at all."""

import io
import json
import math
import zipfile
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.store.schema import SCHEMA_VERSION
from edge.transfer.parcel import FORMAT, INDEX, MAX_PARCEL_MB, Row

T = TypeVar("T")

# Above the 5 MB of the largest manifest, and the pictures of the largest frame.
MAX_JSON_MB = 16
MAX_PICTURES_MB = 128
# What Python's ZIP and JSON readers raise on bytes that are not theirs.
DAMAGE = (
    zipfile.BadZipFile,
    EOFError,
    KeyError,
    NotImplementedError,
    OverflowError,
    RecursionError,
    ValueError,
)


@dataclass(frozen=True)
class Index:
    format: int
    schema: int
    slides: int


@dataclass(frozen=True)
class PackedScan:
    bundle: dict[str, str]
    slide: Row
    calibrations: tuple[Row, ...]
    frames: int


@dataclass(frozen=True)
class PackedSlide:
    uid: str
    slide: str
    signoffs: tuple[Row, ...]
    scan: PackedScan | None
    contested: tuple[str, ...] | None


@dataclass(frozen=True)
class PackedFrame:
    frame: Row
    fields: tuple[Row, ...]
    cells: tuple[Row, ...]
    crops: tuple[Row, ...]


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number


class Parcel:
    """Nothing is unpacked onto the disk. `slide` and `frame` raise one of `DAMAGE`."""

    def __init__(self, file: IO[bytes]) -> None:
        if file.seek(0, io.SEEK_END) > (MAX_PARCEL_MB + MAX_PICTURES_MB) * 1e6:
            raise CallError(_("A parcel is at most %(most)d MB.") % {"most": MAX_PARCEL_MB})
        try:
            self._archive = zipfile.ZipFile(file)
            index = from_json(Index, json.loads(self._entry(INDEX, 1)))
            if not 0 <= index.slides < len(self._archive.infolist()):
                raise ValueError("its count of slides is wrong")
        except DAMAGE as error:
            message = _("This file is not a parcel, or was not copied whole: export it again.")
            raise CallError(message) from error
        if index.format > FORMAT or index.schema > SCHEMA_VERSION:
            raise CallError(_("This parcel is from a later edge-screen: update this one."))
        self.slide_count = index.slides

    def slide(self, number: int) -> PackedSlide:
        return self._get(PackedSlide, str(number))

    def frame(self, slide: int, number: int) -> PackedFrame:
        return self._get(PackedFrame, f"{slide}/{number}")

    def _entry(self, name: str, limit_mb: int) -> bytes:
        entry = self._archive.getinfo(name)
        # Parcels are never compressed or encrypted, so a small one cannot swell to fill the disk.
        plain = entry.compress_type == zipfile.ZIP_STORED and not entry.flag_bits & 1
        if not plain or entry.header_offset < 0:
            raise ValueError(f"{name} is not stored plainly")
        if max(entry.file_size, entry.compress_size) > limit_mb * 1e6:
            raise ValueError(f"{name} is past the limit of {limit_mb} MB")
        return self._archive.read(entry)

    def _get(self, kind: type[T], name: str) -> T:
        blobs = io.BytesIO(self._entry(f"{name}.bin", MAX_PICTURES_MB))

        def with_bytes(value: Row) -> Any:
            if "$bytes" not in value:
                return value
            blob = blobs.read(length := from_json(int, value["$bytes"]))
            if len(blob) != length:
                raise ValueError("a picture is cut short")
            return blob

        text = self._entry(f"{name}.json", MAX_JSON_MB)
        hooks: Row = {"parse_float": _finite, "parse_constant": _finite}
        return from_json(kind, json.loads(text, object_hook=with_bytes, **hooks))
