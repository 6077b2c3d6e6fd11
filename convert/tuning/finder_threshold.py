"""The finder's threshold, set on validation fields."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from convert.data.matching import positions
from convert.evaluation.heat_maps import HeatMap, hits_and_f1

TUNING_FIELDS = 60
# A missed cell can never be flagged, but a false one counts toward adequacy. So the setting is the
# best F1 that finds this share of the abnormal nuclei, a point short of it weighing three of F1.
WANTED_ABNORMAL_RECALL = 0.94
SHORTFALL_WEIGHT = 3.0
THRESHOLDS = np.arange(0.15, 0.9, 0.025).round(3).tolist()
ABNORMAL_WEIGHTS = (0.0, 0.5, 1.0, 2.0)


def finder_threshold(maps: Sequence[HeatMap], abnormal: Collection[str]) -> tuple[float, float]:
    """The weight of the abnormal heat, and the threshold."""
    labelled = [positions(each.field.nuclei) for each in maps]
    is_abnormal = np.array([n.label in abnormal for each in maps for n in each.field.nuclei])

    def merit(setting: tuple[float, float]) -> float:
        hits, score = hits_and_f1(maps, labelled, *setting)
        found = hits[is_abnormal].mean() if is_abnormal.any() else 1
        return float(score - SHORTFALL_WEIGHT * max(0, WANTED_ABNORMAL_RECALL - found))

    weight, threshold = max(product(ABNORMAL_WEIGHTS, THRESHOLDS), key=merit)
    return weight, threshold
