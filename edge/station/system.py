"""The rig's software, clock and power."""

import threading
import time
from collections.abc import Callable
from enum import StrEnum

from edge.base import locks
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.station.clock_setting import ClockSetting
from edge.station.microscope import Microscope
from edge.station.root_side import RootSide
from edge.station.software import Software
from edge.store.store import Store

# The latest unfinished ones. A scan that is missed is cut off, and can be resumed.
SCANS_LOOKED_AT = 50
# A service that is still running so long after a shutdown or restart was begun has not had one.
SWITCHING_S = 120


class Power(StrEnum):
    """The last two restart too, with a read-only system opened for an update or closed again."""

    SHUTDOWN = "shutdown"
    RESTART = "restart"
    UNPROTECT = "unprotect"
    PROTECT = "protect"


class System:
    """`busy` names the work on a stick that is under way, if any is."""

    def __init__(
        self, store: Store, microscope: Microscope, busy: Callable[[], str | None]
    ) -> None:
        self._store, self._microscope, self._busy = store, microscope, busy
        self.root_side = RootSide()
        self.software = Software(store, self.root_side, self.require_rest)
        self.clock = ClockSetting(store, self.root_side)
        self._lock = threading.Lock()
        self._switched: tuple[Power, float] | None = None

    @property
    def switching(self) -> Power | None:
        """What the rig is about to do."""
        power, at_s = self._switched or (None, 0)
        return power if time.monotonic() - at_s < SWITCHING_S else None

    def reason_to_wait(self) -> str | None:
        """Why the service must not be stopped now."""
        if work := self._busy():
            message = _("Other work is under way (%(work)s): wait until it has finished.")
            return message % {"work": work}
        if barcode := self._slide_being_scanned():
            message = _("Slide %(slide)s is being scanned: finish it or put it aside first.")
            return message % {"slide": barcode}
        return None

    def require_rest(self) -> None:
        if reason := self.reason_to_wait():
            raise CallError(reason)

    def switch(self, power: Power) -> None:
        """It happens a few seconds after this returns. A scan begun meanwhile is put aside."""
        with self._lock:
            if self.switching is not power:
                self.require_rest()
                self.root_side.ask(power)
                self._switched = power, time.monotonic()

    def _slide_being_scanned(self) -> str | None:
        """By any program. Fields that only wait to be screened are taken up after a restart."""
        if scan := self._microscope.live:
            return scan.barcode
        store = self._store
        catching_up = store.waiting.slide_ids()
        for stored in store.slides.unfinished(most=SCANS_LOOKED_AT):
            if stored.id not in catching_up and locks.is_being_scanned(store.folder, stored.id):
                return stored.barcode
        return None
