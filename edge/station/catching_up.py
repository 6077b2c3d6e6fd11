"""Screening the fields that sweeps have left waiting, after their slides have been taken off."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from edge.base import locks
from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.base.records import Frame, Slide
from edge.scanning.backlog import Backlog
from edge.scanning.scan import Scan
from edge.screening.screener import Screener
from edge.station.models import Models
from edge.store.store import Store


def require_none_waiting(store: Store, slide_id: int) -> None:
    if count := store.waiting.count(slide_id):
        message = _(
            "This slide has captured fields that are still to be screened (%(count)d): try again"
            " once they are. `edge-screen catch-up` screens them if nothing else is."
        )
        raise CallError(message % {"count": count})


class CatchingUp:
    """Once started, it works in the background whenever it is woken, on the oldest slide first.

    `failures` says by slide why its fields could not be screened. Each is tried again when woken.
    It is `working_on` the slide of that number, or on none if that is 0.
    """

    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self.failures: dict[int, str] = {}
        self.started = False
        self._changed = threading.Condition()
        self._held: Counter[int] = Counter()
        self._thread: threading.Thread | None = None
        self._woken, self.working_on = False, 0

    def slide_ids(self) -> list[int]:
        """Those with something left to do. A void slide's fields wait until it is brought back."""
        store = self._store
        queued = store.waiting.slide_ids() if store.exists else []
        return [n for n in queued if not store.slides.history(n).voided]

    def screen(
        self,
        slide_id: int,
        threads: int = 1,
        on_frame: Callable[[Frame], None] | None = None,
        go_on: Callable[[], bool] = lambda: True,
    ) -> Slide:
        """In this thread. The slide is then finished, if that had been asked for."""
        with Scan(self._store, slide_id) as scan, closing(Backlog(scan)) as backlog:
            # A screener of its own, since a sweep may be using the station's.
            screener = Screener(self._models.bundle_named(scan.slide.bundle), threads)
            while backlog and go_on():
                frame = backlog.screen_next(screener)
                if on_frame:
                    on_frame(frame)
            backlog.finish_if_asked()
        return scan.slide

    def start(self) -> None:
        self.started = True
        self.wake()

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            if self.started and self._thread is None:
                self._thread = threading.Thread(target=self._work, name="catching up", daemon=True)
                self._thread.start()

    @contextmanager
    def held_back(self, slide_id: int) -> Iterator[None]:
        """Within the block it keeps off that slide."""
        with self._changed:
            self._held[slide_id] += 1
            self._changed.wait_for(lambda: self.working_on != slide_id)
        try:
            yield
        finally:
            with self._changed:
                self._held[slide_id] -= 1
            self.wake()

    def close(self) -> None:
        with self._changed:
            self.started, thread = False, self._thread
        if thread:
            thread.join()

    def _work(self) -> None:
        while True:
            with self._changed:
                if not (self._woken and self.started):
                    self._thread = None
                    return
                self._woken = False
            try:
                for slide_id in self._store.waiting.slide_ids():
                    self._try(slide_id)
            except EdgeError as error:
                logging.getLogger(__name__).error("Waiting fields are not screened: %s", error)

    def _try(self, slide_id: int) -> None:
        def go_on() -> bool:
            return self.started and not self._held[slide_id]

        with self._changed:
            if not go_on():
                return
            self.working_on = slide_id
        try:
            self.failures.pop(slide_id, None)
            if self._store.slides.can_resume(slide_id):
                self.screen(slide_id, go_on=go_on)
        except EdgeError as error:
            if not locks.is_being_scanned(self._store.folder, slide_id):  # By another program.
                self.failures[slide_id] = str(error)
        except Exception:
            logging.getLogger(__name__).exception("Screening stopped.")
            self.failures[slide_id] = _("The scan stopped on a fault in the program.")
        finally:
            with self._changed:
                self.working_on = 0
                self._changed.notify_all()
