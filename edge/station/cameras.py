"""Choosing which of the cameras attached is the one on the microscope."""

from pathlib import Path

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.locks import camera_lock
from edge.capture.rigs import AttachedCamera, CameraRig
from edge.imaging.calibration import Calibration
from edge.station.microscope import Microscope


def connection_of(camera: AttachedCamera) -> str:
    if camera.built_in:
        return _("Built in: it may face people")
    return _("USB") if camera.usb else _("Ribbon cable")


class Cameras:
    """A rig that is not a `CameraRig` has none to choose from."""

    def __init__(self, data_folder: Path, microscope: Microscope) -> None:
        self._folder, self._microscope = data_folder, microscope
        self._rig = rig if isinstance(rig := microscope.rig, CameraRig) else None
        if self._rig:
            self._rig.data_folder = data_folder

    def attached(self) -> list[AttachedCamera]:
        return self._rig.attached() if self._rig else []

    def in_use(self) -> AttachedCamera | None:
        """None too if the one that was chosen is not attached."""
        chosen = self._rig.chosen() if self._rig else None
        usable = (each for each in self.attached() if (each == chosen if chosen else not each.usb))
        return next(usable, None)

    def needs_choosing(self) -> bool:
        return bool(self._rig and not self._rig.chosen() and self.attached() and not self.in_use())

    def choose(self, key: str | None) -> AttachedCamera | None:
        """With None, no USB camera is used any more. Calibrations stay as they are."""
        camera = next((each for each in self.attached() if each.key == key), None)
        if self._rig is None or (key is not None and camera is None):
            raise CallError(_("That camera is not attached: plug it in and choose it again."))
        with self._microscope.alone(), camera_lock(self._folder):
            self._rig.choose(camera)
        return camera

    def misfits(self, calibrations: list[Calibration]) -> dict[str, str]:
        """By objective, why the camera in use cannot scan with it."""
        return self._rig.misfits(calibrations) if self._rig else {}
