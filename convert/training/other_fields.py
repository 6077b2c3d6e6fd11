"""What the members learn from diagnosed slides and masked fields, and the finder's picks in them.

Normal slides alone would teach that all of a laboratory's dark clumps are debris, and with them
the crowded groups of a high-grade lesion. So the darkest picks of high-grade slides are taught as
high-grade. Their other picks are not, since many are harmless parabasal cells.

Only the member that drops debris is shown any of that. Taught to all three, it makes them worse at
telling apart the cells of a laboratory that none has seen.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from convert.data.classes import is_high_grade
from convert.data.partly_labelled import PartlyLabelledField
from convert.networks.finder import TILE_SHAPE
from convert.training.pools import Lesson, Pool
from edge.imaging.crops import crop_nucleus
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale
from edge.screening.finder import heat_of, nuclei_in
from edge.screening.tiling import Network, maps_of

# Of nucleus heat and abnormal heat together. The finder has learnt from these very fields, so its
# faint picks in them stand for the mistakes that it will make in others.
FAINT, PLAIN = 0.2, 0.5
CLEAR_OF_NUCLEI_UM = 3.0
MOST_EACH = 25
DARKEST_SHARE = 0.2
# For each labelled cell in an epoch.
NORMAL_SHARE, DEBRIS_SHARE, MASKED_SHARE, HIGH_GRADE_SHARE = 0.08, 0.12, 0.05, 0.02


def _picks(finder: Network, pixels: Pixels, factor: float, *thresholds: float) -> list[np.ndarray]:
    heat = heat_of(maps_of(finder, TILE_SHAPE, rescale(pixels, factor)))
    return [nuclei_in(heat, 1, threshold, factor, pixels.shape) for threshold in thresholds]


def _darkest(crops: list[Pixels]) -> list[Pixels]:
    def middle(crop: Pixels) -> float:
        margin = len(crop) * 3 // 8
        return float(crop[margin:-margin, margin:-margin].mean())

    return sorted(crops, key=middle)[: int(DARKEST_SHARE * len(crops))]


def mine_partly_labelled(
    finder: Network, fields: Sequence[PartlyLabelledField], crop_um: float, finder_um_per_px: float
) -> list[Pool]:
    normal, harmless, debris, unmasked, suspects = (list[Pixels]() for _ in range(5))
    rng = np.random.default_rng(0)
    for field in fields:
        pixels, um_per_px = field.read_normalized(), field.um_per_px
        faint, plain = _picks(finder, pixels, um_per_px / finder_um_per_px, FAINT, PLAIN)
        found: list[tuple[list[Pixels], np.ndarray]] = []
        if known := field.nuclei(pixels.shape):
            distances = cv2.distanceTransform((~known.possible).astype(np.uint8), cv2.DIST_L2, 3)
            false = faint[distances[faint[:, 1], faint[:, 0]] * um_per_px > CLEAR_OF_NUCLEI_UM]
            found.append((unmasked if field.mask else debris, rng.permutation(false)[:MOST_EACH]))
        if field.is_normal:
            found.append((normal, known.sure) if known else (harmless, plain))
        elif is_high_grade(field.diagnosis or ""):
            found.append((suspects, plain))
        for crops, points in found:
            crops += [crop_nucleus(pixels, x, y, crop_um, um_per_px).copy() for x, y in points]
    return [
        Pool(normal, Lesson.NORMAL_CELL, NORMAL_SHARE),
        Pool(harmless, Lesson.HARMLESS, NORMAL_SHARE, only_for_sifting=True),
        Pool(debris, Lesson.DEBRIS, DEBRIS_SHARE, only_for_sifting=True),
        Pool(unmasked, Lesson.DEBRIS, MASKED_SHARE, only_for_sifting=True),
        Pool(_darkest(suspects), Lesson.HIGH_GRADE, HIGH_GRADE_SHARE, only_for_sifting=True),
    ]
