"""A data folder, a rig and a bundle, and what can be done with them."""

import os
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from edge.capture.rigs import CameraRig, Rig
from edge.station.background_chores import BackgroundChores
from edge.station.background_learning import BackgroundLearning
from edge.station.calibrating import Calibrating
from edge.station.correcting import Correcting
from edge.station.microscope import Microscope
from edge.station.models import Models
from edge.station.recovery_sheets import RecoverySheets
from edge.station.review import Review
from edge.station.scanning import Scanning
from edge.station.second_reading import SecondReading
from edge.station.stage import MotorisedStage
from edge.store.location import default_data_folder
from edge.store.missing_disk import check_disk_is_there
from edge.store.store import Store

if TYPE_CHECKING:
    from edge.station.finding import Finding
    from edge.station.quality import Quality
    from edge.station.reference import Reference
    from edge.station.rescreening import Rescreening
    from edge.station.safekeeping import Safekeeping
    from edge.station.system import System
    from edge.station.transfer import Transfer
    from edge.station.upkeep import Upkeep


class Station:
    """Any thread may use it. Nothing is opened, or made, until it is needed.

    Left out, `data_folder` and `bundle` are those that `edge-screen` uses, and `rig` is the camera.
    """

    def __init__(
        self,
        data_folder: str | os.PathLike[str] | None = None,
        bundle: str | os.PathLike[str] | None = None,
        threads: int = 1,
        rig: Rig | None = None,
    ) -> None:
        self.data_folder = default_data_folder() if data_folder is None else Path(data_folder)
        self._store = store = Store(self.data_folder)
        if not store.exists:
            check_disk_is_there(self.data_folder)
        self.microscope = Microscope(self.data_folder, rig or CameraRig())
        self.models = Models(store, None if bundle is None else Path(bundle), threads)
        self.calibrating = Calibrating(store, self.microscope)
        self.stage = MotorisedStage(self.data_folder, self.microscope.rig)
        self.scanning = Scanning(store, self.microscope, self.models, self.calibrating, self.stage)
        self.review = Review(store)
        self.correcting = Correcting(store, self.microscope, self.review, self.scanning)
        self.learning = BackgroundLearning(store, lambda: self.upkeep)
        self.second_reading = SecondReading(store, self.review)
        self.chores = BackgroundChores(store)
        self.people, self.laboratory, self.keys = store.people, store.laboratory, store.keys
        self.recovery_sheets = RecoverySheets(store.keys)
        self.settings = store.settings

    # These are imported when used, so that a scan starts without templates or learning.
    @cached_property
    def finding(self) -> "Finding":
        from edge.station.finding import Finding

        return Finding(self._store, self.microscope, self.calibrating, self.stage)

    @cached_property
    def quality(self) -> "Quality":
        from edge.station.quality import Quality

        return Quality(self._store, self.review)

    @cached_property
    def safekeeping(self) -> "Safekeeping":
        from edge.station.safekeeping import Safekeeping

        return Safekeeping(self._store, self.microscope, self.review, self.correcting)

    @cached_property
    def system(self) -> "System":
        from edge.station.system import System

        return System(self._store, self.microscope, self.chores.under_way)

    @cached_property
    def reference(self) -> "Reference":
        from edge.station.reference import Reference

        return Reference(self._store, self.review)

    @cached_property
    def rescreening(self) -> "Rescreening":
        from edge.station.rescreening import Rescreening

        return Rescreening(self._store, self.models)

    @cached_property
    def transfer(self) -> "Transfer":
        from edge.station.transfer import Transfer

        return Transfer(self._store, self.microscope, self.review)

    @cached_property
    def upkeep(self) -> "Upkeep":
        from edge.station.upkeep import Upkeep

        return Upkeep(self._store, self.microscope.rig, self.models)

    def connected(self) -> AbstractContextManager[None]:
        """Keep the store open for this thread, which makes many small calls quicker."""
        return self._store.connected()

    def snapshot(self) -> AbstractContextManager[None]:
        """The block's reads agree with each other, while a scan goes on. It may write nothing."""
        return self._store.snapshot()

    def close(self) -> None:
        """Free the camera, and stop learning. A sweep that is under way is left to be resumed."""
        self.scanning.catching_up.close()
        self.scanning.batches.stop()
        self.scanning.jobs.stop()
        self.microscope.close()
        self.learning.close()
        self.chores.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
