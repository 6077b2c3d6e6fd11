"""Dark spots that nobody labelled: mostly leukocytes, debris and folds, and a few real nuclei."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from edge.imaging.pixels import Pixels

# The widths of the Gaussians that pick out a neutrophil, and a clump or a fold.
SMALL_UM, LARGE_UM = 2.0, 4.5
# In optical density over its surroundings. Fainter spots fool no model.
MIN_DEPTH = 0.12
# A large abnormal nucleus, and the error in its labelled position, lie within this.
CLEAR_OF_LABELS_UM = 9.0


def clear_of(points: np.ndarray, labelled: np.ndarray, um_per_px: float) -> np.ndarray:
    """Whether each x, y of `points` is too far from all `labelled` ones to be part of them."""
    return np.asarray((cdist(points, labelled) * um_per_px > CLEAR_OF_LABELS_UM).all(axis=1))


def unlabelled_spots(
    pixels: Pixels, labelled: np.ndarray, um_per_px: float, spot_um: float
) -> np.ndarray:
    """The x, y of each, (n, 2)."""
    density = -np.log((pixels.mean(axis=2, dtype=np.float32) + 16) / 271)
    spot_px = spot_um / um_per_px
    fine, coarse = (
        cv2.GaussianBlur(density, (0, 0), n * spot_px, borderType=cv2.BORDER_REFLECT)
        for n in (1, 2)
    )
    depth = fine - coarse
    deepest = cv2.dilate(depth, np.ones((round(4 * spot_px),) * 2, np.uint8))
    spots = np.argwhere((depth == deepest) & (depth > MIN_DEPTH))[:, ::-1]
    return np.asarray(spots[clear_of(spots, labelled, um_per_px)])
