"""Whether this machine knows the time. A Raspberry Pi 4 has no clock that runs while it is off."""

import sys
import time
from datetime import UTC, datetime
from pathlib import Path

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"

# Made by systemd-timesyncd once it has had the time from a server since boot.
SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
# Made by the kit's root side when a person has set the clock on the page. A boot removes it.
SET_BY_HAND = Path("/run/edge-screen-clock-set")
# Reads 1 if the kernel set the time from a real-time clock at boot.
SET_AT_BOOT = Path("/sys/class/rtc/rtc0/hctosys")
# A Pi 5 without a battery has a real-time clock, but it restarts in 1970.
RTC_DATE = Path("/sys/class/rtc/rtc0/date")
# No edge-screen is older, so a clock that reads less is wrong, whatever set it.
EARLIEST = "2025"


def timestamp() -> str:
    """For people to read. Records are ordered by their numbers, never by this."""
    return datetime.fromtimestamp(time.time(), UTC).strftime(TIME_FORMAT)


def clock_is_trusted() -> bool:
    """Windows and macOS run on machines that keep the time."""
    if timestamp() < EARLIEST:
        return False
    if sys.platform != "linux" or SYNCHRONISED.exists() or SET_BY_HAND.exists():
        return True
    try:
        return SET_AT_BOOT.read_text().strip() == "1" and RTC_DATE.read_text() >= EARLIEST
    except OSError:
        return False
