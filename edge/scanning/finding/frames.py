"""Checked frames from a camera with no scan behind it, for the motors to focus by."""

from edge.capture.setup import Setup
from edge.imaging.calibration import Calibration, FlatField
from edge.imaging.pixels import Pixels
from edge.scanning.preparer import ready
from edge.scanning.steps import PreparedFrame
from edge.screening.preparing import checked_frame


class CalibratedFrames:
    """They stay at the scale of the objective that is in use, whatever the slide's was."""

    def __init__(self, calibration: Calibration) -> None:
        self.setup = Setup.calibrated(calibration)
        self._flat_field = FlatField(calibration)

    def at_slide_scale(self, raw: Pixels) -> Pixels:
        """And evenly lit: on bare glass, shading would pass for a slide that stands still."""
        return self._flat_field.correct(raw)

    def prepare(self, source: str, raw: Pixels) -> PreparedFrame:
        checked = checked_frame(source, raw, self.setup.um_per_px, self._flat_field)
        return ready(source, b"", checked.fault, checked.views)
