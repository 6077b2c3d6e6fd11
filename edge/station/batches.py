"""Slides that a browser sends as folders and scanners' files, to be screened as `run` would.

They come in groups, such as a slide's folder, or an MRXS file with its own. A group is screened
only once all its files are here, and they are removed before the next group's come.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Unpack

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.names import storable
from edge.capture.slide_folders import MAX_SLIDES, NamedSlide, NoSlidesError, slides_in
from edge.imaging.scaling import UNKNOWN_SCALE
from edge.scanning.large_files import OnProgress
from edge.station.file_jobs import FileJobs
from edge.station.file_scanning import FileScanning, SlideResult
from edge.station.scan_requests import ScanOptions, ScanRequest
from edge.store.spool import Arrivals
from edge.store.store import Store

# A slide's folder, an MRXS file's folder within it, and a file.
MAX_DEPTH, MAX_NAME_BYTES = 3, 255
# A batch whose browser has been silent so long gives way to another.
ABANDONED_AFTER_S = 20.0


@dataclass(eq=False)
class Batch:
    """So many of its `groups` are `done`. With a `barcode`, its one group is that slide."""

    number: int
    groups: tuple[str, ...]
    barcode: str | None
    options: ScanOptions
    done: int = 0
    ended: bool = False
    results: list[SlideResult] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    heard_at_s: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> tuple[str, ...]:
        return self.groups[self.done :]


@dataclass(frozen=True)
class SentFile:
    path: str
    size: int


class Batches:
    """One at a time. The `latest` is kept to be shown, until the station ends."""

    def __init__(self, store: Store, files: FileScanning, jobs: FileJobs) -> None:
        self._store, self._files, self._jobs = store, files, jobs
        self._lock = threading.Lock()
        self._arrivals: Arrivals | None = None
        self._job_number = 0
        self.latest: Batch | None = None

    @property
    def screening(self) -> float | None:
        """The share that is done of the group that is being screened."""
        job = self._jobs.running
        return job.done if job and job.number == self._job_number else None

    @property
    def is_under_way(self) -> bool:
        if self.screening is not None:
            return True
        batch = self.latest
        is_heard = batch and time.monotonic() - batch.heard_at_s < ABANDONED_AFTER_S
        return bool(batch and is_heard and batch.left and not batch.ended)

    def begin(
        self, groups: Sequence[str], barcode: str | None = None, **options: Unpack[ScanOptions]
    ) -> Batch:
        if not 0 < len(groups) <= (MAX_SLIDES if barcode is None else 1):
            raise CallError(_("Choose from 1 to %(most)d slides.") % {"most": MAX_SLIDES})
        ScanRequest(barcode or "any", **options)
        with self._lock:
            if self.is_under_way:
                raise CallError(_("Other files are being sent: wait for them, or stop them."))
            self._clear()
            number = self.latest.number + 1 if self.latest else 1
            self.latest = Batch(number, tuple(map(storable, groups)), barcode, options)
            return self.latest

    def hear_from(self, number: int) -> Batch:
        """Its browser is still there. Raises CallError if it has been stopped."""
        if (batch := self.latest) is None or batch.number != number or batch.ended:
            raise CallError(_("These files are no longer awaited: choose them again."))
        batch.heard_at_s = time.monotonic()
        return batch

    def add(self, number: int, path: str, content: IO[bytes], size: int) -> None:
        """A file of the next group, by its path within what was chosen."""
        with self._lock:
            self._ready(number)
            self._arrivals = self._arrivals or Arrivals(self._store.folder)
            self._arrivals.add(_checked_path(path), content, size)

    def screen(self, number: int, group: int, files: Sequence[SentFile]) -> None:
        """In the background, if just these files have come. Asking twice does no harm."""
        with self._lock:
            if (batch := self.hear_from(number)).done != group or self.screening is not None:
                return
            arrivals = self._arrivals or Arrivals(self._store.folder)
            self._arrivals = arrivals
            if _sizes_in(arrivals.files) != {file.path: file.size for file in files}:
                self._fail(batch, _("Not all of its files have arrived: choose it again."))
                return

            def work(on_progress: OnProgress) -> None:
                try:
                    with closing(arrivals):
                        self._screen(batch, arrivals.files, on_progress)
                except BaseException:
                    batch.ended = True
                    raise
                batch.done += 1

            self._job_number = self._jobs.start(batch.groups[group], work).number
            self._arrivals = None

    def skip(self, number: int, group: int, why: str) -> None:
        """A group whose files could not be sent."""
        with self._lock:
            if (batch := self._ready(number)).done == group and batch.left:
                self._fail(batch, storable(why))

    def stop(self) -> None:
        """What has been screened is kept."""
        if batch := self.latest:
            batch.ended = True
        self._jobs.stop(self._job_number)
        with self._lock:
            self._clear()

    @property
    def failure(self) -> str | None:
        """Why the latest has ended early, if it was screening then."""
        job, batch = self._jobs.latest, self.latest
        is_its = job and batch and job.number == self._job_number and batch.ended and batch.left
        return job.failure if job and is_its else None

    def _ready(self, number: int) -> Batch:
        batch = self.hear_from(number)
        if self.screening is not None:
            raise CallError(_("The files before these are still being screened."))
        return batch

    def _screen(self, batch: Batch, folder: Path, on_progress: OnProgress) -> None:
        def passed_over(message: str) -> None:
            batch.passed_over.append(storable(message.replace(f" in {folder}", "")))

        if batch.barcode is not None:
            slides = [NamedSlide(batch.barcode, str(folder), None, passed_over, folder)]
        else:
            try:
                slides = slides_in(str(folder), passed_over, folder)
            except NoSlidesError:
                passed_over(_("Passed over: %(name)s is no slide.") % {"name": batch.left[0]})
                return
        for result in self._files.scan_each(slides, on_progress=on_progress, **batch.options):
            batch.results.append(replace(result, failure=_for_a_page(result.failure, folder)))

    def _fail(self, batch: Batch, why: str) -> None:
        self._clear()
        batch.results.append(SlideResult(batch.left[0], None, why))
        batch.done += 1

    def _clear(self) -> None:
        if self._arrivals:
            self._arrivals.close()
        self._arrivals = None


def _for_a_page(failure: str | None, folder: Path) -> str | None:
    if failure == UNKNOWN_SCALE:
        return _("Its files state no scale, and that is never guessed: type it, or choose a phone.")
    return failure and failure.replace(f" {folder}", "")


def _checked_path(path: str) -> str:
    """It is the sender's, and must lead nowhere but into the folder."""
    names = path.split("/")
    is_plain = all(
        name.strip(". ") and len(name.encode(errors="replace")) <= MAX_NAME_BYTES for name in names
    )
    if not (
        is_plain and len(names) <= MAX_DEPTH and not {*path} & {*"\\:\0"} and path.isprintable()
    ):
        raise CallError(_("A file's name cannot be used: rename it, and choose it again."))
    return path


def _sizes_in(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
