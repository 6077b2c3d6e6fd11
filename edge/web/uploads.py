"""Accounting for uploaded images: one that was never read keeps its slide incomplete.

A scan takes a frame as the replacement of an unreadable one with the same source. Browsers send
only base names, and a phone calls every picture `image.jpg`, so each upload gets a source of its
own unless the person says which one it replaces.
"""

import sqlite3
import threading
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path, PureWindowsPath

from edge.base import locks
from edge.base.errors import ImageError
from edge.base.records import Frame, Status
from edge.imaging.decoding import read_image
from edge.scanning.scan import storable
from edge.scanning.workup import digest_of
from edge.station.station import Station
from edge.store import progress, results

MAX_NAME_LENGTH = 255
# Held from choosing a source until it is stored, so that two browsers never get the same one.
_naming = threading.Lock()


@dataclass(frozen=True)
class Upload:
    """`name` is the sender's for the file. `replaces` is the source of one that was not read."""

    slide: str
    name: str
    replaces: str | None = None


def unread(db: sqlite3.Connection, slide: str) -> tuple[str, ...]:
    """The sources that keep the slide incomplete."""
    return progress.tally_of(db, slide).unreadable


def screen(db: sqlite3.Connection, station: Station, upload: Upload, path: Path) -> Frame:
    with _naming:
        return station.add_image(db, upload.slide, path, _source(db, upload, path))


def record_unread(db: sqlite3.Connection, folder: Path, upload: Upload, reason: str) -> Frame:
    """Without the station, whose being busy or broken may be why the file was not read."""
    with _naming, locks.slide_lock(folder, upload.slide):
        frame = Frame(_source(db, upload, None), Status.UNREADABLE, (), None, storable(reason))
        tally = progress.tally_of(db, upload.slide)
        tally = replace(tally, unreadable=tuple(dict.fromkeys((*tally.unreadable, frame.source))))
        # A slide that still takes frames is incomplete already, so its outcome is unchanged.
        results.add_frame(db, results.find_slide(db, upload.slide), tally, frame, None, None)
    return frame


def _source(db: sqlite3.Connection, upload: Upload, path: Path | None) -> str:
    """An unused one, except for a replacement, or the same picture again under the same name."""
    missing = unread(db, upload.slide)
    if upload.replaces is not None and upload.replaces in missing:
        return upload.replaces
    name = storable(PureWindowsPath(upload.name).name)[:MAX_NAME_LENGTH] or "image"
    digests = {row["source"]: row["digest"] for row in progress.frame_rows(db, upload.slide)}
    digest = _digest(path) if path and name in digests else None
    sources = (name if copy == 1 else f"{name} ({copy})" for copy in count(1))
    return next(s for s in sources if s not in digests or (digest and digests[s] == digest))


def _digest(path: Path) -> bytes | None:
    try:
        return digest_of(read_image(path))
    except ImageError:
        return None
