"""The camera and its calibrations."""

from pathlib import Path

from edge.base.errors import CameraError
from edge.base.i18n import _
from edge.capture.rigs import CameraRig, Rig
from edge.store.store import Store
from edge.upkeep.doctor.board import is_raspberry_pi
from edge.upkeep.doctor.finding import Finding, Level


def check_camera(rig: Rig, system: Path) -> Finding:
    """The camera is not opened, so a scan that is under way is not disturbed."""
    try:
        return Finding(Level.OK, _("Found %(cameras)s.") % {"cameras": ", ".join(rig.probe())})
    except CameraError as error:
        if is_raspberry_pi(system):
            raise
        return Finding(
            Level.WARNING, _("None is in use: only image files can be screened."), str(error)
        )


def check_calibration(store: Store) -> Finding:
    calibrations = store.calibrations.all() if store.exists else []
    calibrations = [each for each in calibrations if not each.is_phone]
    if not calibrations:
        return Finding(
            Level.WARNING,
            _("No objective is calibrated, so the camera cannot scan yet."),
            _("Run `edge-screen calibrate`, or calibrate on the page."),
        )
    if misfits := CameraRig(store.folder).misfits(calibrations):
        finding = _("The camera cannot scan with %(objectives)s.") % {
            "objectives": ", ".join(misfits)
        }
        return Finding(Level.WARNING, finding, next(iter(misfits.values())))
    scales = (
        _("%(objective)s at %(scale).3f µm per pixel")
        % {"objective": each.objective, "scale": each.um_per_px}
        for each in calibrations
    )
    return Finding(Level.OK, f"{'; '.join(scales)}.")
