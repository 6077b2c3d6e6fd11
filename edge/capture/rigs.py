"""What a station scans with. This is the one place where a camera is chosen."""

from typing import Protocol

from edge.base.records import Origin
from edge.capture.picamera import PiCamera, probe_camera
from edge.capture.source import Camera
from edge.capture.stages.stage import Stage
from edge.imaging.calibration import Calibration, Exposure


class Rig(Protocol):
    """Its cameras come unopened. Given no exposure, one settles on what is in view."""

    @property
    def origin(self) -> Origin: ...

    @property
    def own_calibrations(self) -> dict[str, Calibration] | None:
        """By objective, for a rig whose calibrations must stay out of the store."""

    @property
    def own_stage(self) -> Stage | None:
        """For a rig that must never move the real one."""

    def probe(self) -> tuple[str, ...]:
        """The cameras attached. Raises CameraError if there is none, and disturbs no scan."""

    def on_smear(self, barcode: str, exposure: Exposure | None) -> Camera: ...

    def on_empty_glass(self) -> Camera: ...

    def on_micrometer(self, exposure: Exposure | None = None) -> Camera: ...


class CameraRig:
    """A microscope, on which it is for the person to put the right thing in view."""

    origin = Origin.CAMERA
    own_calibrations = None
    own_stage = None

    def probe(self) -> tuple[str, ...]:
        return probe_camera()

    def on_smear(self, barcode: str, exposure: Exposure | None) -> Camera:
        return PiCamera(exposure)

    def on_empty_glass(self) -> Camera:
        return PiCamera()

    def on_micrometer(self, exposure: Exposure | None = None) -> Camera:
        return PiCamera(exposure)
