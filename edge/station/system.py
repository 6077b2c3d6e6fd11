"""The rig's software, clock and power."""

from collections.abc import Callable

from edge.station.microscope import Microscope
from edge.store.store import Store


class System:
    """`busy` names the work on a stick that is under way, if any is."""

    def __init__(
        self, store: Store, microscope: Microscope, busy: Callable[[], str | None]
    ) -> None:
        self._store, self._microscope, self._busy = store, microscope, busy
