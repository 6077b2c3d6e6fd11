"""Tunings with which a Raspberry Pi renders every frame alike, whatever is in it.

libcamera reads a sensor's tuning once, as it first lists the cameras, and only that list tells
which sensor there is. So every stock tuning gets a static twin beforehand, in a folder that
libcamera searches first.
"""

import hashlib
import json
import os
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.capture.exposing import GAMMA

SEARCH_PATH = "LIBCAMERA_IPA_CONFIG_PATH"
STOCK_FOLDERS = (
    "/etc/libcamera/ipa",
    "/usr/local/share/libcamera/ipa",
    "/usr/share/libcamera/ipa",
)
# Set exposures and colour gains pass through rpi.agc and rpi.awb, so those must stay. rpi.sdn stays
# so that it can be switched off. Without rpi.lux, a frame's metadata shows which tuning made it.
KEPT = ("black_level", "dpc", "noise", "geq", "sdn", "awb", "agc", "ccm", "af")
# An update that changes one of these changes the picture of the empty field.
RENDERING = ("rpi.black_level", "rpi.ccm", "rpi.contrast")
FULL_SCALE = 65535

_lock = threading.Lock()


def static_tuning(stock: dict[str, Any]) -> dict[str, Any]:
    """The sensor's own black level and colours, a power law, and nothing that adapts."""
    given = {name: each[name] for each in stock["algorithms"] for name in each}
    kept = {name: given[name] for name in given if name.removeprefix("rpi.") in KEPT}
    # Under a power law, and no other curve, dividing by the empty field takes out shading exactly.
    inputs = (*range(0, FULL_SCALE, 512), FULL_SCALE)
    curve = [v for x in inputs for v in (x, round(FULL_SCALE * (x / FULL_SCALE) ** (1 / GAMMA)))]
    kept["rpi.contrast"] = {"ce_enable": 0, "gamma_curve": curve}
    kept["rpi.sharpen"] = {"strength": 0.0, "limit": 0.0}
    algorithms = [{name: settings} for name, settings in kept.items()]
    return {"version": stock["version"], "target": stock["target"], "algorithms": algorithms}


@cache
def _own_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="edge-screen-tuning-", ignore_cleanup_errors=True)


def install(platform: str) -> None:
    """Before anything starts libcamera. `platform` is "vc4", or "pisp" on a Pi 5.

    It is done each time, since a server outlives its temporary files.
    """
    with _lock:
        own = _own_folder().name
        others = [each for each in os.environ.get(SEARCH_PATH, "").split(os.pathsep) if each]
        others = [each for each in others if each != own]
        (twins := Path(own, "rpi", platform)).mkdir(parents=True, exist_ok=True)
        for folder in (*others, *STOCK_FOLDERS):
            for stock in Path(folder, "rpi", platform).glob("*.json"):
                if not (twin := twins / stock.name).exists():
                    # One that is malformed matters only if its sensor is the one attached.
                    with suppress(ValueError, LookupError, TypeError):
                        tuning = json.dumps(static_tuning(json.loads(stock.read_bytes())))
                        (partial := twins / "partial").write_text(tuning, encoding="utf-8")
                        partial.replace(twin)
        os.environ[SEARCH_PATH] = os.pathsep.join([own, *others])
        os.environ.pop("LIBCAMERA_RPI_TUNING_FILE", None)


def name_of(platform: str, sensor: str) -> str:
    """It changes whenever the installed tuning would render the sensor's pictures otherwise."""
    try:
        tuning = json.loads(
            Path(_own_folder().name, "rpi", platform, f"{sensor}.json").read_bytes()
        )
    except OSError as error:
        raise CameraError(
            _(
                "libcamera has no colour tuning for the %(sensor)s camera: use a Raspberry Pi"
                " colour camera, or a USB camera."
            )
            % {"sensor": sensor}
        ) from error
    parts = {
        name: each[name] for each in tuning["algorithms"] for name in each if name in RENDERING
    }
    return f"static-{hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:8]}"
