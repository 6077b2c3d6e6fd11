"""What a station scans with. This is the one place where a camera is chosen."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from edge.base.durable import make_folder, write_atomically
from edge.base.errors import CallError, CameraError, StoreError
from edge.base.i18n import _
from edge.base.records import Origin
from edge.base.typed_json import from_json
from edge.capture.exposing import check_fits
from edge.capture.picamera import PiCamera, ribbon_cameras
from edge.capture.source import Camera
from edge.capture.stages.stage import Stage
from edge.capture.usb_camera import UsbCamera
from edge.capture.v4l2 import usb_devices
from edge.imaging.calibration import Calibration, Exposure

CHOICE_FILE = "camera.json"


class Rig(Protocol):
    """Its cameras come unopened. Given no exposure, one finds its own on what is in view."""

    @property
    def origin(self) -> Origin: ...

    @property
    def own_calibrations(self) -> dict[str, Calibration] | None:
        """By objective, for a rig whose calibrations must stay out of the store."""

    @property
    def own_stage(self) -> Stage | None:
        """For a rig that must never move the real one."""

    def probe(self) -> tuple[str, ...]:
        """The camera in use. Raises CameraError if there is none, and disturbs no scan."""

    def on_smear(self, barcode: str, exposure: Exposure | None) -> Camera: ...

    def on_empty_glass(self) -> Camera: ...

    def on_micrometer(self, exposure: Exposure | None = None) -> Camera: ...


@dataclass(frozen=True)
class AttachedCamera:
    """`key` tells it from the others, whichever socket it is in."""

    key: str
    name: str
    usb: bool = False
    built_in: bool = False


class CameraRig:
    """A microscope, on which it is for the person to put the right thing in view.

    It uses the camera that was chosen, and no other. Until one is, it uses one on a ribbon cable.
    A USB camera is never used unasked, since nothing tells it from a webcam that faces people.
    The choice is kept in `data_folder`, which a station sets.
    """

    origin = Origin.CAMERA
    own_calibrations = None
    own_stage = None

    def __init__(self, data_folder: Path | None = None) -> None:
        self.data_folder = data_folder

    def attached(self) -> list[AttachedCamera]:
        """None is started."""
        found = []
        with suppress(CameraError):
            found += [AttachedCamera(sensor, sensor) for sensor in ribbon_cameras()]
        usb = (AttachedCamera(d.key, d.name, True, d.built_in) for d in usb_devices())
        return found + sorted(usb, key=lambda camera: (camera.built_in, camera.key))

    def chosen(self) -> AttachedCamera | None:
        """It need not be attached now. A choice that cannot be read is no choice."""
        if self.data_folder:
            with suppress(OSError, ValueError):
                text = (self.data_folder / CHOICE_FILE).read_bytes()
                return from_json(AttachedCamera, json.loads(text))
        return None

    def choose(self, camera: AttachedCamera | None) -> None:
        if self.data_folder is None:
            raise CallError("A camera is chosen through a station, which keeps the choice.")
        path = self.data_folder / CHOICE_FILE
        try:
            if camera:
                make_folder(self.data_folder)
                write_atomically(path, json.dumps(asdict(camera)).encode() + b"\n")
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise StoreError(
                _(
                    "%(path)s cannot be written (%(cause)s): its disk is full, read-only or not"
                    " yours."
                )
                % {"path": path, "cause": error.strerror}
            ) from error

    def misfits(self, calibrations: list[Calibration]) -> dict[str, str]:
        """By objective, why the camera would refuse to scan with it. Empty with no camera."""
        misfits = {}
        with suppress(CameraError):
            model = self._camera(None).model()
            for calibration in calibrations:
                try:
                    check_fits(calibration.exposure, model)
                except CameraError as error:
                    misfits[calibration.objective] = str(error)
        return misfits

    def probe(self) -> tuple[str, ...]:
        return (self._camera(None).model().sensor,)

    def on_smear(self, barcode: str, exposure: Exposure | None) -> Camera:
        return self._camera(exposure)

    def on_empty_glass(self) -> Camera:
        return self._camera(None)

    def on_micrometer(self, exposure: Exposure | None = None) -> Camera:
        return self._camera(exposure)

    def _camera(self, exposure: Exposure | None) -> PiCamera | UsbCamera:
        if chosen := self.chosen():
            if chosen.usb:
                return UsbCamera(exposure, chosen.key, chosen.name)
            return PiCamera(exposure, chosen.key)
        if (attached := self.attached()) and attached[0].usb:
            message = _(
                "No camera is chosen, and a USB camera is never used unasked (found %(names)s):"
                " choose the microscope's when you calibrate."
            )
            raise CameraError(message % {"names": ", ".join(each.name for each in attached)})
        return PiCamera(exposure)
