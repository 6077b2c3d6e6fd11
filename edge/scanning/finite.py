"""Scanning a finite source: every field is accounted for, in order, and none is stored twice."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from edge.base.errors import ImageError
from edge.base.names import storable
from edge.base.records import Frame, Status
from edge.capture.source import FiniteSource, SourceField
from edge.imaging.decoding import require_pixels
from edge.scanning.scan import Scan, pixel_digest, unreadable
from edge.scanning.steps import Findings, PreparedFrame
from edge.scanning.workers import worked_ahead
from edge.screening.screener import Screener
from edge.store.store import Store


def scan_fields(
    scan: Scan,
    source: Iterable[SourceField],
    screeners: Sequence[Screener],
    on_frame: Callable[[Frame], None] | None = None,
) -> None:
    """`on_frame` gets each frame once it is durable. Several screeners make as many workers."""
    earlier = _EarlierFrames(scan)
    work = partial(_prepare, scan, len(screeners) > 1)
    with closing(worked_ahead(source, screeners, work)) as fields:
        for prepared, findings in fields:
            frame = earlier.take(prepared) or scan.add_prepared(prepared, screeners[0], findings)
            del prepared, findings  # Or these pixels would be held while the next are read.
            if on_frame:
                on_frame(frame)


def _prepare(
    scan: Scan, examine: bool, field: SourceField, screener: Screener
) -> tuple[PreparedFrame, Findings | None]:
    try:
        prepared = scan.prepare(field.name, require_pixels(field.read()))
    except ImageError as error:
        return unreadable(field.name, str(error)), None
    prepared = replace(prepared, position_um=field.position_um)
    if examine and prepared.views and not prepared.fault:
        return prepared, scan.examine_ahead(prepared.views, screener)
    return prepared, None


class _EarlierFrames:
    """The frames that were stored before the scan was resumed. Each stands for one field."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._ids: dict[tuple[str, bytes | None], deque[int]] = defaultdict(deque)
        for frame_id, key in scan.progress.frames.items():
            self._ids[key.source, key.digest].append(frame_id)

    def take(self, prepared: PreparedFrame) -> Frame | None:
        # A file that has failed since, or can now be read, needs a new frame to say so.
        if (prepared.digest is None) != (prepared.source in self._scan.progress.tally.unreadable):
            return None
        ids = self._ids.get((prepared.source, prepared.digest))
        stored = self._scan.stored_frame(ids.popleft()) if ids else None
        return None if stored and self._scan.counts_now(stored, prepared) else stored


def was_begun_on(store: Store, slide_id: int, source: FiniteSource) -> bool:
    """Whether an unfinished slide's frames are among these fields, so that it is the same slide."""
    unfinished = store.slides.can_resume(slide_id) and not store.slides.get(slide_id).complete
    keys = store.frames.keys(slide_id).values() if unfinished else ()
    screened = [key for key in keys if key.status is Status.SCREENED]
    named = {storable(field.name): field for field in source} if screened else {}
    if not screened or any(key.source not in named for key in keys):
        return False
    try:
        # Cameras use their file names again, so the pictures themselves have to match.
        ends = screened[0], screened[-1]
        return all(pixel_digest(named[key.source].read()) == key.digest for key in ends)
    except ImageError:
        return False
