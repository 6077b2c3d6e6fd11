"""A sweep in a thread of its own, so that it outlives the page that began it."""

import logging
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.scanning.sweep import Sweep


class LiveScan:
    """Raises whatever kept the sweep from being `opened`. Later trouble is its `failure`."""

    def __init__(self, opened: AbstractContextManager[Sweep]) -> None:
        self.failure: str | None = None
        begun: Future[Sweep] = Future()

        def run() -> None:
            try:
                with opened as sweep:
                    begun.set_result(sweep)
                    try:
                        sweep.run(finish_at_end=False)
                    except EdgeError as error:  # Known before an unread slide is discarded.
                        self.failure = str(error)
            except Exception as error:
                if not begun.done():
                    begun.set_exception(error)
                else:
                    logging.getLogger(__name__).exception("The scan stopped.")
                    self.failure = _("The scan stopped on a fault in the program.")

        self._thread = threading.Thread(target=run, name="sweep", daemon=True)
        self._thread.start()
        self.sweep = begun.result()
        self.barcode = self.sweep.view.slide.barcode

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def end(self, finish: bool) -> None:
        """Returns once the camera is free. Fields may still be waiting on disk."""
        if finish:
            self.sweep.finish()
        self.sweep.stop()
        self._thread.join()
