"""The flag threshold, set on validation data."""

from collections.abc import Collection, Sequence

import numpy as np

from convert.data.datasets import Dataset
from convert.evaluation.intervals import resampled_weights
from edge.base.records import Verdict

SENSITIVITY = 0.93
# Of high-grade validation cells, which come from too few fields to resample.
HIGH_GRADE_SENSITIVITY = 0.98
# Validation cells come from few fields, and a threshold that only just reaches the sensitivity on
# them misses it on every second new set. This is the share of resampled sets on which it must hold.
CONFIDENCE = 0.8


def threshold_for(abnormal_scores: np.ndarray, sensitivity: float = SENSITIVITY) -> float:
    """The highest threshold at or above which at least that share of the scores lie."""
    allowed_misses = int(round(len(abnormal_scores) * (1 - sensitivity), 6))
    return float(np.sort(abnormal_scores)[allowed_misses])


def safe_threshold(
    abnormal_scores: np.ndarray, groups: np.ndarray, sensitivity: float = SENSITIVITY
) -> float:
    resampled = [
        threshold_for(np.repeat(abnormal_scores, w), sensitivity) for w in resampled_weights(groups)
    ]
    cautious = float(np.quantile(resampled, 1 - CONFIDENCE, method="lower"))
    return min(cautious, threshold_for(abnormal_scores, sensitivity))


def flag_threshold(
    data: Dataset,
    verdicts: Sequence[Verdict],
    abnormal: Collection[str],
    sensitivity: float = SENSITIVITY,
) -> float:
    """Sensitive enough on single-cell images and on fields' nuclei alike, as their mix differs."""
    scores, groups = np.array([verdict.abnormality for verdict in verdicts]), np.array(data.groups)
    is_abnormal = np.isin(data.labels, list(abnormal))
    is_image = np.arange(len(scores)) < len(data.cell_images)
    kinds = is_abnormal & is_image, is_abnormal & ~is_image
    limits = [
        safe_threshold(scores[kind], groups[kind], sensitivity) for kind in kinds if kind.any()
    ]
    if (high_grade := is_abnormal & data.high_grade).any():
        limits.append(threshold_for(scores[high_grade], max(sensitivity, HIGH_GRADE_SENSITIVITY)))
    return min(limits)
