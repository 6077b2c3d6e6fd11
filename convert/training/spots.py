"""Dark spots that nobody labelled: mostly leukocytes, debris and folds, and a few real nuclei."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from edge.imaging.decoding import Pixels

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
    fine, coarse = (ndimage.gaussian_filter(density, n * spot_um / um_per_px) for n in (1, 2))
    depth = fine - coarse
    deepest = ndimage.maximum_filter(depth, round(4 * spot_um / um_per_px))
    spots = np.argwhere((depth == deepest) & (depth > MIN_DEPTH))[:, ::-1]
    return np.asarray(spots[clear_of(spots, labelled, um_per_px)])
