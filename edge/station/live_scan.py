"""A sweep in a thread of its own, so that it outlives the page that began it."""

import logging
import threading
from concurrent.futures import Future
from pathlib import Path

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.base.locks import camera_lock
from edge.capture.setup import Setup
from edge.capture.source import FrameSource, opened
from edge.scanning.scan import Scan
from edge.scanning.sweep import Sweep
from edge.screening.screener import Screener
from edge.store.database import open_store


class LiveScan:
    """Raises, with nothing stored, unless both the camera and the slide could be had."""

    def __init__(
        self,
        data_folder: Path,
        screener: Screener,
        source: FrameSource,
        slide: str,
        setup: Setup,
        resume: bool,
    ) -> None:
        self.slide = slide
        self.failure: str | None = None
        begun: Future[Sweep] = Future()

        def run() -> None:
            try:
                with (
                    camera_lock(data_folder),
                    opened(source),
                    open_store(data_folder) as db,
                    Scan(db, screener, slide, setup, resume) as scan,
                ):
                    begun.set_result(Sweep(scan, source))
                    begun.result().run(finish_at_end=False)
            except Exception as error:
                if not begun.done():
                    begun.set_exception(error)
                elif isinstance(error, EdgeError):
                    self.failure = str(error)
                else:
                    logging.getLogger(__name__).exception("The scan stopped.")
                    self.failure = _("The scan stopped on a fault in the program.")

        self._thread = threading.Thread(target=run, name="sweep", daemon=True)
        self._thread.start()
        self.sweep = begun.result()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def end(self, finish: bool) -> None:
        """Returns once the fields in hand are stored and the camera is free."""
        (self.sweep.finish if finish else self.sweep.stop)()
        self._thread.join()
