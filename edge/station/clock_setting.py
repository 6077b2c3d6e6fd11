"""Setting the rig's clock and time zone."""

import os
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from edge.base import clock
from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.station.root_side import RootSide
from edge.store.store import Store
from edge.upkeep.doctor.time_of_day import ALLOWED_LAG

LATEST_YEAR = 2099
# A rig is seldom idle for so long, and a mistyped year is further off.
LONGEST_IDLE = timedelta(days=180)
_REGIONS = ("Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific")


class UnlikelyTimeError(CallError):
    """The time does not fit the stored slides, and nobody has said that it is right even so."""


@cache
def _zones() -> frozenset[str]:
    return frozenset(name for name in available_timezones() if name.split("/")[0] in _REGIONS)


class ClockSetting:
    def __init__(self, store: Store, root_side: RootSide) -> None:
        self._store, self._root_side = store, root_side

    @property
    def is_trusted(self) -> bool:
        return clock.clock_is_trusted()

    @property
    def follows_network(self) -> bool:
        return clock.SYNCHRONISED.exists()

    @property
    def zone(self) -> str | None:
        """The system's, if that has a name."""
        with suppress(OSError, ValueError, LookupError):
            link = os.readlink(self._root_side.root / "etc/localtime")
            return ZoneInfo(link.rpartition("zoneinfo/")[2]).key
        return None

    def zones(self) -> list[str]:
        """Those on offer. A read-only system would forget any but its own."""
        own = {self.zone or "UTC"}
        return sorted(own if self._root_side.is_read_only else own | _zones())

    def now(self) -> datetime:
        zone = self.zone
        return datetime.fromtimestamp(time.time(), UTC).astimezone(ZoneInfo(zone) if zone else None)

    def set(self, local: datetime, zone: str, even_if_unlikely: bool = False) -> None:
        """`local` is what a clock on the wall reads in that `zone`."""
        if zone not in self.zones():
            raise CallError(_("Choose a time zone from the list."))
        if not int(clock.EARLIEST) <= local.year <= LATEST_YEAR:
            raise CallError(_("That year cannot be right: check the date."))
        # A bare system has no database of zones, not even for UTC.
        moment = local.replace(tzinfo=UTC if zone == "UTC" else ZoneInfo(zone))
        if not even_if_unlikely:
            self._check_against_slides(moment)
        if zone != (self.zone or "UTC"):
            self._root_side.ask("zone", zone)
            time.tzset()
        self._root_side.ask("clock", str(int(moment.timestamp())))

    def _check_against_slides(self, moment: datetime) -> None:
        try:
            started_at = self._store.slides.latest_start()
        except EdgeError:
            return
        if started_at is None or started_at < clock.EARLIEST:
            return
        latest = datetime.fromisoformat(started_at)
        if moment < latest - ALLOWED_LAG:
            message = _("That is before the latest slide, of %(when)s. Check the date and time.")
        elif moment > latest + LONGEST_IDLE:
            message = _("That is long after the latest slide, of %(when)s. Check the year.")
        else:
            return
        when = f"{latest.astimezone(moment.tzinfo):%Y-%m-%d %H:%M}"
        raise UnlikelyTimeError(message % {"when": when})
