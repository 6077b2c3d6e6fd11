"""Learning in a thread of its own, for pages that come and go while it takes its minutes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from edge.base.clock import timestamp
from edge.base.errors import CallError, DamageError, EdgeError
from edge.base.i18n import _
from edge.store.store import Store
from edge.transfer.summary import SlideSummary

if TYPE_CHECKING:
    from edge.station.upkeep import Upkeep
    from edge.upkeep.learning.proposal import Proposal

# Enough to finish the slide in hand. A run that is cut off later has kept all or nothing.
CLOSING_PATIENCE_S = 10


@dataclass(frozen=True)
class LearningRun:
    """It has read `done` of its `total` slides, and ends with a `proposal` or a `failure`."""

    started_at: str
    done: int = 0
    total: int = 0
    proposal: "Proposal | None" = None
    failure: str | None = None

    @property
    def running(self) -> bool:
        return self.proposal is None and self.failure is None


class BackgroundLearning:
    """One run at a time. `latest` is kept until the station ends, or learning is undone."""

    def __init__(self, store: Store, upkeep: Callable[[], "Upkeep"]) -> None:
        self._store, self._upkeep = store, upkeep
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self.latest: LearningRun | None = None

    def start(self) -> None:
        """Unless it is running already."""
        with self._lock:
            if not (self.latest and self.latest.running):
                self.latest = run = LearningRun(timestamp())
                self._closing.clear()
                self._thread = threading.Thread(target=self._learn, args=[run], daemon=True)
                self._thread.start()

    def wait(self, timeout_s: float | None = None) -> None:
        if self._thread:
            self._thread.join(timeout_s)

    def undo(self, version: str) -> None:
        """Only the `version` that the person saw in use, so that two taps do not undo two."""
        gone = _("That version is no longer in use. Nothing more was undone.")
        with self._lock:
            if self.latest and self.latest.running:
                raise CallError(_("Learning is under way: wait until it has finished."))
            with self._store.transaction():
                with suppress(DamageError):  # Undoing is the way out of that.
                    if self._upkeep().learned_in_use() != version:
                        raise CallError(gone)
                self._upkeep().undo_learning()
            self.latest = None

    def close(self) -> None:
        self._closing.set()
        self.wait(CLOSING_PATIENCE_S)

    def _learn(self, run: LearningRun) -> None:
        def counted(slides: list[SlideSummary]) -> Iterator[SlideSummary]:
            for done, slide in enumerate(slides):
                if self._closing.is_set():
                    raise CallError(_("Learning was stopped."))
                self.latest = replace(run, done=done, total=len(slides))
                yield slide
            self.latest = replace(run, done=len(slides), total=len(slides))

        ended = replace(run, failure=_("Something went wrong. What was stored before is safe."))
        try:
            with self._store.connected():
                ended = replace(run, proposal=self._upkeep().learn(progress=counted))
        except EdgeError as error:
            ended = replace(run, failure=str(error))
        finally:
            self.latest = ended
