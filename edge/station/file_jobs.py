"""Screening sent files in a thread of its own, for pages that come and go while that takes."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.base.records import Frame
from edge.scanning.large_files import OnProgress
from edge.station.microscope import Microscope
from edge.store.store import Store

# Enough to finish the fields in hand.
CLOSING_PATIENCE_S = 30


class _StoppedError(Exception):
    pass


@dataclass(eq=False)
class FileJob:
    """It has `done` that share of the file or folder of that `name`, for a slide if it has one.

    It ends with a `failure`, or else with the file's last `frame` if it is for one slide.
    """

    number: int
    name: str
    slide_id: int | None
    done: float = 0.0
    frame: Frame | None = None
    failure: str | None = None
    stopping: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def running(self) -> bool:
        return not self.ended.is_set()


class FileJobs:
    """One at a time, and none is begun during a sweep."""

    def __init__(self, store: Store, microscope: Microscope) -> None:
        self._store, self._microscope, self._lock = store, microscope, threading.Lock()
        self.latest: FileJob | None = None

    @property
    def running(self) -> FileJob | None:
        job = self.latest
        return job if job and job.running else None

    def reason_to_wait(self) -> str | None:
        if scan := self._microscope.live:
            message = _("Slide %(slide)s is being scanned, and the rig does one thing at a time.")
            return message % {"slide": scan.barcode}
        if job := self.running:
            message = _("%(file)s is being screened, and the rig does one thing at a time.")
            return message % {"file": job.name}
        return None

    def start(
        self, name: str, work: Callable[[OnProgress], Frame | None], slide_id: int | None = None
    ) -> FileJob:
        with self._lock:
            if why := self.reason_to_wait():
                raise CallError(why)
            job = self.latest = FileJob(
                self.latest.number + 1 if self.latest else 1, name, slide_id
            )
            threading.Thread(target=self._do, args=(job, work), daemon=True).start()
        return job

    def stop(self, number: int | None = None) -> None:
        """That job, or whichever is running. What it has screened is kept."""
        if (job := self.running) and number in (None, job.number):
            job.stopping = True
            job.ended.wait(CLOSING_PATIENCE_S)

    def _do(self, job: FileJob, work: Callable[[OnProgress], Frame | None]) -> None:
        def on_progress(share: float) -> None:
            job.done = share
            if job.stopping:
                raise _StoppedError

        failure: str | None = _("Something went wrong. What was stored before is safe.")
        try:
            with self._store.connected():
                job.frame, failure = work(on_progress), None
        except _StoppedError:
            failure = _("Stopped. What was screened is kept: add the same files again to go on.")
        except EdgeError as error:
            failure = str(error)
        finally:
            job.failure = failure
            job.ended.set()
