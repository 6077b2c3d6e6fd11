"""Where the kit's scripts (firmware_scripts/kit/lib) leave things on a rig, from its root."""

from pathlib import Path

ROOT_SOCKET = Path("run/edge-screen-root.socket")
CURRENT_RELEASE = Path("opt/edge-screen/current")
PREVIOUS_RELEASE = CURRENT_RELEASE / "previous"
LAST_CHANGE = Path("opt/edge-screen/last-change")
LAST_CHANGE_LOG = Path("opt/edge-screen/last-change.log")
CHANGING_PROCESS = Path("run/edge-screen-root.pid")
UNPROTECTED = Path("boot/firmware/edge-screen-unprotected")
