"""Whether the dates that slides and signatures get can be believed."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge.base.clock import clock_is_trusted
from edge.base.i18n import N_, _
from edge.base.kit_layout import ROOT_SOCKET
from edge.store.store import Store
from edge.upkeep.doctor import board
from edge.upkeep.doctor.finding import Finding, Level

# Slides may have come from another machine, whose clock differs a little from this one's.
ALLOWED_LAG = timedelta(minutes=10)
# `date -s` would leave the battery clock alone, and timedatectl refuses while network time is on.
SET_CLOCK = N_(
    "Connect a network, or run `sudo timedatectl set-ntp false`, then `sudo timedatectl set-time"
    " 'YYYY-MM-DD HH:MM:SS'` with the local time, then `sudo timedatectl set-ntp true`."
)
ON_THE_PAGE = N_("Set it on the page, under Upkeep.")
CHARGING_LINE = {"line": "`dtparam=rtc_bbat_vchg=3000000`", "file": "/boot/firmware/config.txt"}
FIT_BATTERY = N_(
    "To keep the time with the power off, fit the Pi 5's clock battery. Only if it is rechargeable,"
    " as the official one is, put %(line)s in %(file)s: charging any other cell is dangerous."
)
FIT_MODULE = N_(
    "This Pi keeps the time with the power off only with a clock module: fit a DS3231, put"
    " `dtoverlay=i2c-rtc,ds3231` in /boot/firmware/config.txt, reboot, set the time, and reboot."
)


def check_clock(store: Store, system: Path = Path("/")) -> Finding:
    """`system` is the root under which /sys is read."""
    started_at = store.slides.latest_start() if store.exists else None
    now, latest = datetime.now(UTC), datetime.fromisoformat(started_at) if started_at else None
    reads = {"now": f"{now.astimezone():%Y-%m-%d %H:%M %Z}"}
    if latest and now < latest - ALLOWED_LAG:
        detail = _("It reads %(now)s, but a stored slide is dated %(latest)s UTC.")
        dates = reads | {"latest": f"{latest:%Y-%m-%d %H:%M}"}
        return Finding(Level.WARNING, detail % dates, _remedy(system))
    if not clock_is_trusted():
        detail = _(
            "It reads %(now)s, and no network, battery clock or person has set it since the start."
        )
        return Finding(Level.WARNING, detail % reads, _remedy(system))
    detail = _("It reads %(now)s.") % reads
    return Finding(Level.OK, f"{detail} {_charging(system)}".rstrip())


def _remedy(system: Path) -> str:
    how = _(ON_THE_PAGE) if (system / ROOT_SOCKET).exists() else _(SET_CLOCK)
    if board.clock_charging_volts(system) is not None:
        return f"{how} {_(FIT_BATTERY) % CHARGING_LINE}"
    if board.is_raspberry_pi(system):
        return f"{how} {_(FIT_MODULE)}"
    return how if sys.platform == "linux" else _("Set it in this computer's settings.")


def _charging(system: Path) -> str:
    """The board cannot tell what kind of cell is fitted, so neither state is a warning."""
    volts = board.clock_charging_volts(system)
    if volts is None:
        return ""
    if volts:
        charged = _("Its battery is charged to %(volts)g V, and so must be a rechargeable one.")
        return charged % {"volts": volts}
    idle = _("Its battery is not being charged: a rechargeable one needs %(line)s in %(file)s.")
    return idle % CHARGING_LINE
