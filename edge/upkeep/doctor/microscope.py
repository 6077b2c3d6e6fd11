"""The camera and its calibrations."""

from pathlib import Path

from edge.base.errors import CameraError
from edge.capture.picamera import probe_camera
from edge.store.calibrations import all_calibrations
from edge.store.database import FILE_NAME, open_store
from edge.upkeep.doctor.board import is_raspberry_pi
from edge.upkeep.doctor.finding import Finding, Level


def check_camera(system: Path) -> Finding:
    """The camera is not opened, so a scan that is under way is not disturbed."""
    try:
        return Finding(Level.OK, f"Found {', '.join(probe_camera())}.")
    except CameraError as error:
        if is_raspberry_pi(system):
            raise
        return Finding(
            Level.WARNING, "There is none: only image files can be screened.", str(error)
        )


def check_calibration(data: Path) -> Finding:
    calibrations = []
    if (data / FILE_NAME).exists():
        with open_store(data) as db:
            calibrations = all_calibrations(db)
    if not calibrations:
        return Finding(
            Level.WARNING,
            "No objective is calibrated, so the camera cannot scan yet.",
            "Run `edge-screen calibrate`, or calibrate on the page.",
        )
    scales = (f"{each.objective} at {each.um_per_px:.3f} µm per pixel" for each in calibrations)
    return Finding(Level.OK, f"{'; '.join(scales)}.")
