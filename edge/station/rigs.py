"""What the station scans with: the camera, or the simulated rig in its place."""

import sqlite3
import zlib
from typing import Protocol

from edge.base.errors import CameraError
from edge.base.records import Origin
from edge.capture import simulator
from edge.capture.picamera import PiCamera, probe_camera
from edge.capture.source import FrameSource
from edge.imaging.calibration import Calibration
from edge.store.calibrations import all_calibrations, save_calibration

# About the pace of a real preview, and of a practised hand.
SIMULATED_FRAME_INTERVAL_S = 0.15


class Rig(Protocol):
    origin: Origin

    def trouble(self) -> str | None:
        """Why nothing can be captured, if that is so."""

    def calibrations(self, db: sqlite3.Connection) -> list[Calibration]: ...

    def keep(self, db: sqlite3.Connection, calibration: Calibration) -> None: ...

    def on_smear(self, slide: str, calibration: Calibration | None) -> FrameSource: ...

    def on_empty_glass(self) -> FrameSource: ...

    def on_micrometer(self) -> FrameSource: ...


class CameraRig:
    origin = Origin.CAMERA

    def trouble(self) -> str | None:
        try:
            probe_camera()
        except CameraError as error:
            return str(error)
        return None

    def calibrations(self, db: sqlite3.Connection) -> list[Calibration]:
        return all_calibrations(db)

    def keep(self, db: sqlite3.Connection, calibration: Calibration) -> None:
        save_calibration(db, calibration)

    def on_smear(self, slide: str, calibration: Calibration | None) -> FrameSource:
        return PiCamera(calibration.exposure if calibration else None)

    def on_empty_glass(self) -> FrameSource:
        return PiCamera()

    def on_micrometer(self) -> FrameSource:
        return PiCamera()


class PracticeRig:
    """Its calibrations are never stored, where a real scan could pick one up and be mis-scaled."""

    origin = Origin.SIMULATOR

    def __init__(self, frame_interval_s: float = SIMULATED_FRAME_INTERVAL_S) -> None:
        self._frame_interval_s = frame_interval_s
        own = simulator.empty_field_rig().calibration()
        self._calibrations = {own.objective: own}

    def trouble(self) -> str | None:
        return None

    def calibrations(self, db: sqlite3.Connection) -> list[Calibration]:
        return list(self._calibrations.values())

    def keep(self, db: sqlite3.Connection, calibration: Calibration) -> None:
        self._calibrations[calibration.objective] = calibration

    def on_smear(self, slide: str, calibration: Calibration | None) -> FrameSource:
        """An ID always gives the same smear, so that a resumed scan finds its fields again."""
        return simulator.demo_rig(zlib.crc32(slide.encode()), self._frame_interval_s)

    def on_empty_glass(self) -> FrameSource:
        return simulator.empty_field_rig()

    def on_micrometer(self) -> FrameSource:
        return simulator.micrometer_rig()
