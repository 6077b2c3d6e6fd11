"""Scanning a file that holds many fields: a whole slide, or a video.

Each field is stored under the file's source and `#`. One last frame, under that source itself,
says that all of it has been read. Until then the file is missing, and its slide incomplete.
"""

import hashlib
import zlib
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from edge.base.errors import ImageError
from edge.base.faults import FrameFault
from edge.base.records import Frame
from edge.capture.source import SourceField
from edge.capture.tiles import tiles_of
from edge.imaging.decoding import opened
from edge.imaging.formats.picture import Kind, Picture, UnfitError, refusing
from edge.imaging.formats.videos import Video
from edge.imaging.pixels import Pixels
from edge.imaging.registration.layout import STATED
from edge.imaging.registration.positions import Tracked
from edge.rules.chosen_files import PART
from edge.scanning.finite import FiniteScan, OtherFileError
from edge.scanning.preparer import unreadable
from edge.scanning.steps import PreparedFrame
from edge.scanning.video import chosen_frames

OnProgress = Callable[[float], None]
"""Gets the share that is done, from 0 to 1. Whatever it raises stops the scan."""

# Each file's runs are numbered from its source, so that they are the same when it is resumed.
_RUNS_PER_FILE = 2**20


def scan_large_file(
    finite: FiniteScan, path: Path, source: str, on_progress: OnProgress, on_trial: bool = False
) -> Frame:
    """Returns that last frame, or else the one that says why the file is unreadable.

    `on_trial` as a copy of that source's file, it may raise OtherFileError instead.
    """
    run = (zlib.crc32(source.encode()) + 1) * _RUNS_PER_FILE
    try:
        with opened(path, finite.scan.setup.um_per_px, source) as file:
            if isinstance(file, Video):
                parts = _frames(finite, file, run, on_progress)
            else:
                parts = _tiles(finite, file, run, on_progress)
            with closing(parts):
                finite.add_fields(parts, of_file=source)
    except ImageError as error:
        if on_trial and isinstance(error, OtherFileError):
            raise
        return finite.add(unreadable(source, str(error)))
    return finite.add(end_of(source))


def end_of(source: str) -> PreparedFrame:
    return PreparedFrame(source, hashlib.sha256(source.encode()).digest(), FrameFault.NOTHING_MORE)


def _field(name: str, pixels: Pixels, tracked: Tracked) -> SourceField:
    return SourceField(name, partial(np.asarray, pixels), pixels.size / 3e6, tracked=tracked)


def _tiles(
    finite: FiniteScan, picture: Picture, run: int, on_progress: OnProgress
) -> Generator[SourceField, None, None]:
    scan, edge_um = finite.scan, finite.screeners[0].crop_um / 2
    um_per_px, slide_map = scan.setup.um_per_px, scan.progress.map
    # The first such file's own places are the slide's. Any other's cannot be compared with them.
    first = slide_map.layout.parts.get(STATED, ())[:1]
    sets_places = all(slide_map.run_of(field) == run for field in first)
    with refusing(picture.name):
        if picture.kind is Kind.SLIDE and not sets_places:
            raise UnfitError(
                "is a whole slide, and this slide has one already: scan it under its own ID."
            )
        picture.prepare_for_tiles(scan.store.folder)
    for tile in tiles_of(picture, um_per_px, edge_um, on_progress):
        left, top = tile.region.left, tile.region.top
        at = Tracked(run, 0, 0, exact=True).moved_to(complex(left, top) * um_per_px)
        field = _field(f"{picture.name}{PART}x={left},y={top}", tile.pixels, at)
        yield replace(
            field, core=tile.core, position_um=(at.x_um, at.y_um) if sets_places else None
        )
        del tile, field


def _frames(
    finite: FiniteScan, video: Video, run: int, on_progress: OnProgress
) -> Generator[SourceField, None, None]:
    scan, edge_um = finite.scan, finite.screeners[0].crop_um / 2
    for frame in chosen_frames(
        video, scan.setup.um_per_px, edge_um, scan.store.folder, on_progress
    ):
        tracked = replace(frame.tracked, run=run + frame.tracked.run)
        yield _field(f"{video.name}{PART}frame={frame.number}", frame.pixels, tracked)
