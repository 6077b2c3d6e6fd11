"""Going on with a slide after its objective was calibrated again. A slide has one scale."""

import io
import math
from dataclasses import replace

import cv2
import numpy as np
from PIL import Image

from edge.imaging.calibration import REDUCTION, Calibration, FlatField
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import SCALE_TOLERANCE

# Another camera may have pixels so many times larger or smaller.
MAX_CAMERA_RATIO = 2.0


def _same_camera(first: Calibration, later: Calibration) -> bool:
    """Two sensors may give frames of one size. Not every calibration names its sensor."""
    cameras = (each.exposure.camera for each in (first, later) if each.exposure)
    sensors = {camera.sensor for camera in cameras if camera}
    return len(sensors) < 2 and (first.width, first.height) == (later.width, later.height)


def can_follow(first: Calibration, later: Calibration) -> bool:
    """With the same camera, another scale means that the fields so far may have had a wrong one."""
    ratio = later.um_per_px / first.um_per_px
    if _same_camera(first, later):
        return abs(ratio - 1) <= SCALE_TOLERANCE
    return 1 / MAX_CAMERA_RATIO <= ratio <= MAX_CAMERA_RATIO


class Recalibration:
    """Brings frames, and the `later` calibration's `flat_field`, to the scale of the `first`."""

    def __init__(self, first: Calibration, later: Calibration) -> None:
        zoom = 1 if _same_camera(first, later) else later.um_per_px / first.um_per_px
        self._size = width, height = round(later.width * zoom), round(later.height * zoom)
        self._as_taken = FlatField(later)
        empty, png = Image.open(io.BytesIO(later.empty_field)), io.BytesIO()
        empty.resize((math.ceil(width / REDUCTION), math.ceil(height / REDUCTION))).save(png, "PNG")
        self.flat_field = FlatField(
            replace(later, width=width, height=height, empty_field=png.getvalue())
        )

    def at_slide_scale(self, raw: Pixels) -> Pixels:
        """Raises ImageError for a frame of another size than was last calibrated."""
        self._as_taken.check_size(raw)
        if raw.shape[1::-1] == self._size:
            return raw
        method = cv2.INTER_AREA if raw.shape[1] > self._size[0] else cv2.INTER_CUBIC
        return np.asarray(cv2.resize(raw, self._size, interpolation=method))
