"""Work on a stick or on the whole store, in a thread of its own, for pages that come and go."""

import contextvars
import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from edge.base.clock import timestamp
from edge.base.errors import CallError, EdgeError
from edge.base.i18n import N_, _
from edge.store.store import Store
from edge.transfer.steps import Progress, Step

# Enough to finish the file in hand. Work that is cut off later loses nothing either.
CLOSING_PATIENCE_S = 10
# A restore says something of each of a year's slides, and a page has room for far fewer.
MOST_STEPS = 200

Work = Callable[[Progress], Iterable[Step]]


class Chore(StrEnum):
    BACKUP = "backup"
    RESTORE = "restore"
    VERIFY = "verify"
    ARCHIVE = "archive"
    RECALL = "recall"

    @property
    def heading(self) -> str:
        return _(_TITLES[self])


_TITLES = {
    Chore.BACKUP: N_("Backing up"),
    Chore.RESTORE: N_("Restoring"),
    Chore.VERIFY: N_("Checking for damage"),
    Chore.ARCHIVE: N_("Archiving"),
    Chore.RECALL: N_("Bringing a slide back"),
}


@dataclass(frozen=True)
class ChoreRun:
    """`steps` has the latest of what it has said, and those that need a person come first."""

    chore: Chore
    subject: object
    started_at: str
    share: float = 0
    steps: tuple[Step, ...] = ()
    running: bool = True

    @property
    def failed(self) -> bool:
        return any(step.failed for step in self.steps)

    def after(self, step: Step) -> "ChoreRun":
        steps = (*self.steps, step)
        pressing = [each for each in steps if each.failed or each.notable]
        plain = [each for each in steps if not (each.failed or each.notable)]
        return replace(self, steps=(*pressing[-MOST_STEPS:], *plain[-MOST_STEPS:]))


class BackgroundChores:
    """One at a time. `latest` is kept until the next begins, or the station ends."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock, self._stopping = store, threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self.latest: ChoreRun | None = None

    def under_way(self) -> str | None:
        return run.chore.heading if (run := self.latest) and run.running else None

    def start(self, chore: Chore, work: Work, subject: object = None) -> None:
        """Asking again for the same chore on the same `subject`, while it runs, does nothing."""
        with self._lock:
            if (run := self.latest) and run.running:
                if (run.chore, run.subject) == (chore, subject):
                    return
                message = _("Other work is under way (%(work)s): wait until it has finished.")
                raise CallError(message % {"work": run.chore.heading})
            self.latest = run = ChoreRun(chore, subject, timestamp())
            self._stopping.clear()
            # With the caller's language.
            target, arguments = contextvars.copy_context().run, (self._do, run, work)
            self._thread = threading.Thread(target=target, args=arguments, daemon=True)
            self._thread.start()

    def wait(self, timeout_s: float | None = None) -> None:
        if self._thread:
            self._thread.join(timeout_s)

    def stop(self) -> None:
        self._stopping.set()
        self.wait(CLOSING_PATIENCE_S)

    def _do(self, run: ChoreRun, work: Work) -> None:
        def progress(share: float) -> None:
            nonlocal run
            if self._stopping.is_set():
                raise _Stopped
            self.latest = run = replace(run, share=share)

        failure = None
        try:
            with self._store.connected():
                for step in work(progress):
                    self.latest = run = run.after(step)
        except _Stopped:
            failure = _("It was stopped before the end. Nothing is lost: start it again to go on.")
        except EdgeError as error:
            failure = str(error)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", run.chore)
            failure = _("Something went wrong. What was stored before is safe.")
        finally:
            run = run.after(Step(failure, failed=True)) if failure else run
            self.latest = replace(run, running=False)


class _Stopped(Exception):
    """Not an EdgeError, which the work would take for the failure of one slide."""
