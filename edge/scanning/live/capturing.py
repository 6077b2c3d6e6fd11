"""Keeping a live frame: it is checked, put on the live map, and queued for screening."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

from edge.base.faults import FrameFault
from edge.capture.source import Shot
from edge.imaging.registration.positions import Tracked
from edge.imaging.skew import UPRIGHT, Skew
from edge.scanning.field_map import Placement
from edge.scanning.live.live_map import LiveMap
from edge.scanning.live.map_picture import MapPicture
from edge.scanning.preparer import Preparer
from edge.scanning.steps import PreparedFrame

# So many frames may be on their way to the disk while the stage is followed on.
MAX_UNWRITTEN = 3


@dataclass(frozen=True, eq=False)
class TrackedShot:
    """`tracked` is where the view's corner was, and `size` the view's own in µm."""

    shot: Shot
    tracked: Tracked
    size: complex
    skew: Skew = UPRIGHT

    @property
    def upright(self) -> Tracked:
        """Where its corner is once its skew is undone."""
        return self.tracked.moved_to(self.tracked.at + self.skew.corner(self.size.imag))


class Queue(Protocol):
    """Where kept frames go to be screened."""

    @property
    def is_full(self) -> bool: ...

    def add(self, prepared: PreparedFrame) -> None: ...


class Capturing:
    """`on_queued` is called, by the thread that queued it, after each frame.

    A cell is whole in a frame if its nucleus is at least `edge_um` inside it.
    """

    def __init__(
        self,
        preparer: Preparer,
        live_map: LiveMap,
        backlog: Queue,
        edge_um: float,
        on_queued: Callable[[], None] = lambda: None,
    ) -> None:
        self.preparer, self.map, self.backlog = preparer, live_map, backlog
        self.edge_um, self._on_queued = edge_um, on_queued
        self.picture = MapPicture(self.map)
        self._writer: ThreadPoolExecutor | None = None
        self._unwritten: list[Future[None]] = []

    def map_the_backlog(self, waiting: Iterable[PreparedFrame], ended: Callable[[], bool]) -> None:
        """What an earlier sweep left waiting has been covered too."""
        for prepared in waiting:
            if ended():
                return
            if prepared.tracked:
                self.map.new_run(after=prepared.tracked.run)
                self.map.add(prepared)

    def prepare(self, taken: TrackedShot) -> PreparedFrame:
        prepared = self.preparer.prepare(taken.shot.source, taken.shot.pixels, taken.skew)
        return replace(prepared, tracked=taken.upright)

    def outlines(self, run: Tracked, corner: complex, size: complex) -> list[list[complex]]:
        """Of the ground near a rectangle on which cells have been kept whole."""
        return self.map.outlines(run.moved_to(corner), size, self.edge_um)

    def recognises(self, prepared: PreparedFrame) -> bool:
        """Whether it shows one of this slide's fields."""
        if prepared.landmarks is None:
            return prepared.fault is FrameFault.ALREADY_SEEN
        return self.map.holds(prepared.landmarks)

    def keep(self, prepared: PreparedFrame, placement: Placement | None = None) -> None:
        """It is durable on return."""
        self.backlog.add(self.map.add(prepared, placement))
        self._on_queued()

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Within the block, a job that is `started` holds up nothing."""
        with ThreadPoolExecutor(1, "capturing") as self._writer:
            yield
            self.wait()

    def start(self, job: Callable[[], None]) -> None:
        if self._writer:
            self._unwritten.append(self._writer.submit(job))
        else:
            job()

    def is_busy(self) -> bool:
        """Raises whatever a job has raised."""
        while self._unwritten and self._unwritten[0].done():
            self._unwritten.pop(0).result()
        return len(self._unwritten) >= MAX_UNWRITTEN

    def wait(self) -> None:
        while self._unwritten:
            self._unwritten.pop(0).result()
