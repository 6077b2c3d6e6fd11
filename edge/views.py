"""A frame at each scale at which it is worked on, so that its full size is gone through once."""

import numpy as np

from edge.crops import reduced, rescale
from edge.images import Pixels
from edge.registration.texture import Texture, shrink, texture_of

# Chromatin can be read down to about this scale. Frames are checked at exactly this one, so that
# the thresholds hold for every camera.
WORKING_UM_PER_PX = 0.5


class Views:
    """`picture` is the frame reduced by a whole number, to `picture_um_per_px`.

    That is no coarser than the working scale, which `grey` is at, unless the frame itself is.
    """

    def __init__(self, pixels: Pixels, um_per_px: float) -> None:
        self.pixels, self.um_per_px = pixels, um_per_px
        self.height, self.width = pixels.shape[:2]
        self.reduction = max(1, int(WORKING_UM_PER_PX / um_per_px))
        self.picture = reduced(pixels, self.reduction)
        self.picture_um_per_px = um_per_px * self.reduction
        grey = shrink(self.picture.convert("L"), self.picture_um_per_px / WORKING_UM_PER_PX)
        self.grey = np.asarray(grey)
        self.texture: Texture = texture_of(grey, max(um_per_px, WORKING_UM_PER_PX))

    def at(self, um_per_px: float) -> Pixels:
        return rescale(self.pixels, self.um_per_px / um_per_px, {self.reduction: self.picture})
