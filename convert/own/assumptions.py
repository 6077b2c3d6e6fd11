"""Checking pixel scaling and class order against labelled cells: no model file records them."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from edge.base.errors import CallError, ConversionError

# A model must get at least this share of the way from chance to perfect balanced accuracy.
MIN_SKILL = 0.2
# Another reading is better if it gains this much balanced accuracy, by more than luck would.
# Class order needs more, as a sound model that confuses two rare classes gains a little by a swap.
SCALING_GAIN = 0.03
ORDER_GAIN = 0.10
SIGNIFICANCE = 0.01
# With no scaling given, the best must lead by this much to be taken.
CLEAR_LEAD = 0.10


def balanced_accuracy(labels: np.ndarray, called: np.ndarray) -> float:
    return float(np.mean([np.mean(called[labels == label] == label) for label in set(labels)]))


def _best_order(labels: np.ndarray, called: np.ndarray, class_count: int) -> np.ndarray:
    """For each output, the class that it stands for, if that were free to choose."""
    counts = np.zeros((class_count, class_count))
    np.add.at(counts, (called, labels), 1)
    recalls = counts / np.maximum(counts.sum(axis=0), 1) + 1e-9 * np.eye(class_count)
    return np.asarray(linear_sum_assignment(recalls, maximize=True)[1])


def _clearly_better(labels: np.ndarray, rival: np.ndarray, called: np.ndarray, by: float) -> bool:
    gain = balanced_accuracy(labels, rival) - balanced_accuracy(labels, called)
    wins = int(np.sum((rival == labels) & (called != labels)))
    losses = int(np.sum((rival != labels) & (called == labels)))
    return gain >= by and binomtest(wins, wins + losses, 0.5, "greater").pvalue < SIGNIFICANCE


def verified_scaling(
    name: str,
    stated: str | None,
    classes: Sequence[str],
    labels: np.ndarray,
    called: Mapping[str, np.ndarray],
) -> str:
    """The scaling to use, given the outputs that won on the labelled cells under each one."""
    score = {pixels: balanced_accuracy(labels, answers) for pixels, answers in called.items()}
    orders = {pixels: _best_order(labels, called[pixels], len(classes)) for pixels in called}
    reordered = {pixels: orders[pixels][called[pixels]] for pixels in called}
    ranked = sorted(score, key=score.__getitem__, reverse=True)
    pixels, chance = stated or ranked[0], 1 / len(set(labels))
    floor = chance + MIN_SKILL * (1 - chance)
    finding = f"{name} scores {score[pixels]:.0%} with --pixels {pixels} (chance is {chance:.0%})"

    # The simplest explanation first: one mistake, and only then both at once.
    best = max(reordered, key=lambda p: (balanced_accuracy(labels, reordered[p]), p == pixels))
    rivals = [(ranked[0], False), (pixels, True), (best, True)]
    top = balanced_accuracy(labels, reordered[best])
    for rival, swapped in rivals:
        rival_called = reordered[rival] if swapped else called[rival]
        rival_score = balanced_accuracy(labels, rival_called)
        explains = rival_score >= max(floor, top - CLEAR_LEAD)
        gain = ORDER_GAIN if swapped else SCALING_GAIN
        better = _clearly_better(labels, rival_called, called[pixels], gain)
        if explains and (better or score[pixels] < floor):
            causes = {"pixel scaling": f"--pixels {rival}"} if rival != pixels else {}
            if swapped:
                causes["class order"] = f"--classes {','.join(classes[i] for i in orders[rival])}"
            raise ConversionError(
                f"{finding} but {rival_score:.0%} with {' '.join(causes.values())}: the"
                f" {' and '.join(causes)} given is likely wrong."
            )
    if score[pixels] < floor:
        raise ConversionError(
            f"{finding}, and no other pixel scaling or class order helps: it is likely untrained,"
            " or was trained on other images, on BGR or at another crop size."
        )
    if stated is None and score[pixels] - score[ranked[1]] < CLEAR_LEAD:
        raise CallError(
            f"{finding} and {score[ranked[1]]:.0%} with {ranked[1]}, too close to tell how it"
            " scales pixels: say so with --pixels."
        )
    return pixels
