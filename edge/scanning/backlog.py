"""A slide's captured frames. Each is on disk before it is said to be captured, and is screened
once, in its turn, however long it waits and whatever happens meanwhile."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from edge.base.errors import DamageError
from edge.base.records import Frame
from edge.imaging.jpeg import jpeg_of, picture_in
from edge.imaging.registration.positions import Tracked
from edge.imaging.views import Views
from edge.scanning.preparer import ready, unreadable
from edge.scanning.scan import Scan
from edge.scanning.steps import Findings, PreparedFrame
from edge.scanning.workers import FRAMES_PER_WORKER, MAX_WORKERS, Workers, worker_count
from edge.screening.screener import Screener
from edge.store import room
from edge.store.waiting import Captured

JPEG_QUALITY = 97
# So many that are next in turn are also held in memory, which spares decoding them.
IN_HAND = 2
# Two rows of the widest smear. Workers pass over the nuclei that these frames have shown.
PLACES_KEPT = 300

_Examined = tuple[PreparedFrame, Findings | None]


class Backlog:
    """For a scan that has been entered. One thread may `add` while that one screens.

    Whenever several frames wait, the screener's threads become workers, which run the networks on
    the next ones. They stay until it is closed.
    """

    def __init__(self, scan: Scan) -> None:
        self._scan, self._queue = scan, scan.queue
        self._workers: Workers[_Examined] | None = None
        self._megapixels = 0.0
        self._places: deque[tuple[int, Tracked]] = deque(maxlen=PLACES_KEPT)
        self._in_hand: dict[int, PreparedFrame] = {}
        self.changed = threading.Condition()
        # A frame's number is its place in the slide. So a file that a power cut has brought back is
        # not screened twice, and one that has vanished is missed.
        stored = len(scan.progress.frames)
        for number in self._queue.numbers():
            if number <= stored:
                self._queue.remove(number)
        self._last = max(stored, self._queue.last)
        self._numbers = deque(range(stored + 1, self._last + 1))

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def is_full(self) -> bool:
        return len(self) >= IN_HAND and not room.has_room_to_wait(self._scan.progress.folder)

    def add(self, prepared: PreparedFrame) -> None:
        """Its source is given its number among the slide's frames."""
        room.check_reserve(self._scan.store, self._scan.slide.barcode)
        number, views = self._last + 1, prepared.views
        prepared = prepared.named(f"{prepared.source} {number}")
        assert prepared.digest is not None
        captured = Captured(
            prepared.source, prepared.digest.hex(), prepared.fault, prepared.tracked
        )
        self._queue.add(number, captured, jpeg_of(views.pixels, JPEG_QUALITY) if views else b"")
        with self.changed:
            if len(self) < IN_HAND:
                self._in_hand[number] = prepared
            self._last = number
            self._numbers.append(number)
            self.changed.notify_all()

    def frames(self) -> Iterator[PreparedFrame]:
        return map(self._read, list(self._numbers))

    def screen_next(self, screener: Screener) -> Frame:
        number = self._numbers[0]
        try:
            prepared, findings = self._next(screener)
            frame = self._scan.add_prepared(prepared, screener, findings)
        except BaseException:
            self.close()  # The frame still waits, and the workers' next result is not its own.
            raise
        if views := prepared.views:
            self._megapixels = views.width * views.height / 1e6
        self._queue.remove(number)
        with self.changed:
            self._numbers.popleft()
            self.changed.notify_all()
        return frame

    def finish_if_asked(self) -> None:
        """Once nothing waits."""
        if not self._numbers:
            if self._queue.ends_slide:
                self._scan.finish()
            self._queue.tidy()

    def close(self) -> None:
        if self._workers is not None:
            self._workers.close()
        self._workers = None

    def _next(self, screener: Screener) -> _Examined:
        with self.changed:
            numbers = list(islice(self._numbers, MAX_WORKERS * FRAMES_PER_WORKER))
        is_behind = len(numbers) > IN_HAND
        if is_behind and self._workers is None:
            self._workers = self._hired(screener)
        workers = self._workers
        if workers is None or not (is_behind or len(workers)):
            return self._taken(numbers[0]), None
        for number in numbers[len(workers) :]:
            if workers.has_room(self._megapixels):
                workers.give(self._megapixels, partial(self._examined, number))
        return workers.take()

    def _hired(self, screener: Screener) -> Workers[_Examined] | None:
        """None until the size of the frames is known, or if there is room for only one."""
        if not self._megapixels:
            return None
        count = worker_count(screener.bundle, screener.threads, self._megapixels)
        if count == 1:
            return None
        return Workers([screener.another() for _ in range(count)], screener.threads > count)

    def _examined(self, number: int, screener: Screener) -> _Examined:
        prepared = self._taken(number)
        earlier = (at for n, at in self._places.copy() if n < number)
        return prepared, self._scan.examine_ahead(prepared, screener, earlier)

    def _taken(self, number: int) -> PreparedFrame:
        prepared = self._in_hand.pop(number, None) or self._read(number)
        if prepared.tracked and not prepared.fault:
            self._places.append((number, prepared.tracked))
        return prepared

    def _read(self, number: int) -> PreparedFrame:
        with suppress(DamageError):
            captured, jpeg = self._queue.read(number)
            views = (
                Views(np.asarray(picture_in(jpeg)), self._scan.setup.um_per_px) if jpeg else None
            )
            digest = bytes.fromhex(captured.digest)
            return ready(captured.source, digest, captured.fault, views, captured.tracked)
        return unreadable(
            f"field {number}", "It was lost or damaged on the disk before it was screened."
        )
