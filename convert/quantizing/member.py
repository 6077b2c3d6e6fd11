"""Quantizing an ensemble member, and comparing it with its float original."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from convert.networks.float_model import FloatModel
from convert.quantizing.quantize import SCHEMES, Quantized, quantize
from convert.quantizing.trials import Check
from edge.imaging.pixels import Pixels
from edge.screening.ensemble import run_member

CALIBRATION_CELLS = 200
# Half a point above the 98% that should hold on unseen cells, to allow for sampling.
MIN_SAME_LABEL = 0.985
# Where abnormal cells are rare, a model could lose them all and still agree on the whole.
MIN_ABNORMAL_KEPT = 0.96


def compare_labels(
    original: np.ndarray, quantized: np.ndarray, is_abnormal: Sequence[bool]
) -> Check:
    """Both are logits of shape (cells, classes)."""
    if not np.isfinite(quantized).all():
        return Check(0.0, False, "its outputs overflow")
    before, after = original.argmax(axis=1), quantized.argmax(axis=1)
    same, abnormal = float(np.mean(before == after)), np.array(is_abnormal)
    kept = float(abnormal[after][abnormal[before]].mean()) if abnormal[before].any() else 1.0
    return Check(
        round(same, 4),
        same >= MIN_SAME_LABEL and kept >= MIN_ABNORMAL_KEPT,
        f"it gives the same label on {same:.1%} of {len(before)} cells ({MIN_SAME_LABEL:.1%}"
        f" needed) and keeps {kept:.1%} of the abnormal ones ({MIN_ABNORMAL_KEPT:.0%} needed)",
    )


def export_member(
    member: FloatModel,
    training: Sequence[Pixels],
    unseen: Sequence[Pixels],
    is_abnormal: Sequence[bool],
    schemes: Sequence[str] = SCHEMES,
) -> Quantized:
    chosen = np.random.default_rng(0).permutation(len(training))[:CALIBRATION_CELLS]
    original = member.run(unseen, "logits")
    return quantize(
        member,
        member.resized([training[index] for index in chosen]),
        lambda model: compare_labels(original, run_member(model, unseen)["logits"], is_abnormal),
        schemes,
    )


def on_test_cells(
    member: FloatModel, quantized: Quantized, crops: Sequence[Pixels], labels: ArrayLike
) -> tuple[float, tuple[float, ...]]:
    """The share with the same label, and the accuracy as float and as quantized."""
    before = member.run(crops, "logits").argmax(axis=1)
    after = run_member(quantized.model, crops)["logits"].argmax(axis=1)
    right = np.array([before, after]) == labels
    return round(float(np.mean(before == after)), 4), tuple(right.mean(axis=1).round(4).tolist())
