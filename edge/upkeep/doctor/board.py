"""The board's heat, supply and clock charger. `system` is the root under which /sys is read."""

import re
import subprocess
from pathlib import Path

from edge.base.i18n import N_, _
from edge.upkeep.doctor.finding import Finding, Level

# A Raspberry Pi slows itself down from 80 °C, and a scan heats it well past its idle temperature.
THROTTLE_C = 80
WARM_C = 70
# Bits of `vcgencmd get_throttled`. Each has a twin 16 higher for "has happened since boot".
UNDER_VOLTAGE, CAPPED, THROTTLED = 0b001, 0b010, 0b100
SINCE_BOOT_SHIFT = 16
# It can hang for good when the firmware has stopped answering.
VCGENCMD_TIMEOUT_S = 5
COOL = N_("Fit a fan or the Active Cooler, and keep the Pi out of the sun and away from the lamp.")
POWER = N_("Use the official supply (Pi 4: 15 W, Pi 5: 27 W), and power the lamp separately.")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii", errors="replace").strip("\0\n")
    except OSError:
        return ""


def is_raspberry_pi(system: Path) -> bool:
    return _read(system / "sys/firmware/devicetree/base/model").startswith("Raspberry Pi")


def clock_charging_volts(system: Path) -> float | None:
    """0 while a Pi 5 does not charge its clock's battery. None on a board with no such charger."""
    microvolts = _read(system / "sys/class/rtc/rtc0/charging_voltage")
    return int(microvolts) / 1e6 if microvolts.isdecimal() else None


def throttle_bits() -> int | None:
    try:
        answer = subprocess.run(
            ["vcgencmd", "get_throttled"],
            capture_output=True,
            timeout=VCGENCMD_TIMEOUT_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    bits = re.search(rb"throttled=0x([0-9a-fA-F]+)", answer.stdout)
    return int(bits[1], 16) if bits else None


def check_temperature(system: Path) -> Finding:
    if not is_raspberry_pi(system):
        return Finding(Level.SKIPPED, _("This is not a Raspberry Pi."))
    millidegrees = _read(system / "sys/class/thermal/thermal_zone0/temp")
    if not re.fullmatch(r"-?\d+", millidegrees):
        return Finding(
            Level.WARNING, _("The sensor cannot be read."), _("Try `vcgencmd measure_temp`.")
        )
    celsius = int(millidegrees) / 1000
    if celsius >= THROTTLE_C:
        return Finding(
            Level.FAILED,
            _("%(celsius).0f °C: the Pi is slowing itself down.") % {"celsius": celsius},
            _(COOL),
        )
    if celsius >= WARM_C:
        return Finding(
            Level.WARNING,
            _("%(celsius).0f °C: it slows down at %(limit)d °C.")
            % {"celsius": celsius, "limit": THROTTLE_C},
            _(COOL),
        )
    past = (throttle_bits() or 0) >> SINCE_BOOT_SHIFT
    # Low voltage throttles too, and has its own check.
    if past & (CAPPED | THROTTLED) and not past & UNDER_VOLTAGE:
        return Finding(
            Level.WARNING,
            _("%(celsius).0f °C now, but it overheated since boot.") % {"celsius": celsius},
            _(COOL),
        )
    return Finding(Level.OK, f"{celsius:.0f} °C.")


def check_power(system: Path) -> Finding:
    if not is_raspberry_pi(system):
        return Finding(Level.SKIPPED, _("This is not a Raspberry Pi."))
    bits = throttle_bits()
    if bits is None:
        return Finding(
            Level.WARNING,
            _("`vcgencmd get_throttled` gives no answer, so the voltage is unknown."),
            _("Install raspi-utils, and run this as a member of the video group."),
        )
    if bits & UNDER_VOLTAGE:
        return Finding(
            Level.FAILED, _("The voltage is too low, which corrupts SD cards."), _(POWER)
        )
    if bits >> SINCE_BOOT_SHIFT & UNDER_VOLTAGE:
        return Finding(Level.WARNING, _("The voltage has been too low since boot."), _(POWER))
    return Finding(Level.OK, _("No under-voltage since boot."))
