"""Pairing found nuclei with labelled ones."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from convert.data.label_table import Nucleus

# 20 pixels of CRIC: about the radius of an intermediate cell's nucleus.
MATCH_UM = 4.56


def positions(nuclei: Sequence[Nucleus]) -> np.ndarray:
    return np.array([(nucleus.x, nucleus.y) for nucleus in nuclei]).reshape(-1, 2)


def match(labelled: np.ndarray, found: np.ndarray, um_per_px: float) -> np.ndarray:
    """For each labelled x, y, the index of its found one or -1. No found one serves twice."""
    reach = round(MATCH_UM / um_per_px, 6)
    distances = cdist(labelled, found)
    # A miss costs more than all hits together, so that as many as possible are paired.
    rows, columns = linear_sum_assignment(np.where(distances <= reach, distances, 1e9))
    partners = np.full(len(labelled), -1)
    partners[rows] = np.where(distances[rows, columns] <= reach, columns, -1)
    return partners


def f1(matched: int, labelled: int, found: int) -> float:
    return 2 * matched / (labelled + found) if labelled + found else 1.0
