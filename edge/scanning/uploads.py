"""Scanning files that arrive one at a time. One that was never read keeps its slide incomplete.

A scan takes a frame as the replacement of an unreadable one with the same source. Browsers send
only base names, and a phone calls every picture `image.jpg`, so each upload gets a source of its
own unless the person says which one it replaces.
"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path, PureWindowsPath

from edge.base.errors import ImageError
from edge.base.names import storable
from edge.base.records import Frame
from edge.imaging.decoding import read_image
from edge.scanning.scan import Scan
from edge.screening.screener import Screener

MAX_NAME_LENGTH = 255


@dataclass(frozen=True)
class Upload:
    """`name` is the sender's for the file. `replaces` is the source of one that was not read."""

    name: str
    replaces: str | None = None


def add_upload(scan: Scan, upload: Upload, path: Path, screener: Screener) -> Frame:
    """The same picture under the same name again gives the frame that was stored for it."""
    source, namesakes = _source_for(scan, upload)
    try:
        prepared = scan.prepare(source, read_image(path))
    except ImageError as error:
        return scan.add_unreadable(source, str(error).replace(str(path), source))
    if prepared.digest in namesakes:
        return scan.stored_frame(namesakes[prepared.digest])
    return scan.add_prepared(prepared, screener)


def add_missing_upload(scan: Scan, upload: Upload, why: str) -> Frame:
    return scan.add_unreadable(_source_for(scan, upload)[0], why)


def _source_for(scan: Scan, upload: Upload) -> tuple[str, dict[bytes | None, int]]:
    """An unused source, or the one replaced; and by digest, the frames that have taken its name."""
    if upload.replaces is not None and upload.replaces in scan.progress.tally.unreadable:
        return upload.replaces, {}
    name = storable(PureWindowsPath(upload.name).name)[:MAX_NAME_LENGTH] or "image"
    latest = {key.source: (key.digest, frame_id) for frame_id, key in scan.progress.frames.items()}
    namesakes: dict[bytes | None, int] = {}
    for copy in count(1):
        source = name if copy == 1 else f"{name} ({copy})"
        if source not in latest:
            break
        namesakes.setdefault(*latest[source])
    return source, namesakes
