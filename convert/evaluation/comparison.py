"""Two bundles on the same cells, fields and slides, with paired intervals.

Each resampling of the groups serves both bundles, so what is hard or easy for both drops out.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from convert.data.matching import f1
from convert.evaluation.diagnosed import Judged
from convert.evaluation.evaluate import EvaluatedCells
from convert.evaluation.figures import Difference
from convert.evaluation.intervals import TAILS, resampled_weights

# For each level of `EvaluatedCells.judged`: what an alert means among the abnormal and the normal.
_ALERTS = {
    "cells": ("abnormal flagged", "normal flagged"),
    "nuclei in fields": ("abnormal found and flagged", "normal flagged"),
    "fields": ("abnormal with a flag", "normal with a flag"),
    "slides": ("abnormal with priority", "normal with priority"),
}
Measure = Callable[[np.ndarray], float | None]
"""From how often each item is drawn. None where that draw lacks what it needs."""


def _difference(
    level: str, name: str, groups: np.ndarray, both: Sequence[Measure], higher_is_better: bool
) -> Iterator[Difference]:
    def pair(weights: np.ndarray) -> list[float]:
        return [value for measure in both if (value := measure(weights)) is not None]

    if not (values := pair(np.ones(len(groups)))):
        return
    drawn = [each[0] - each[1] for weights in resampled_weights(groups) if (each := pair(weights))]
    interval = (*np.quantile(drawn, TAILS).round(4).tolist(),) if len({*groups}) > 1 else None
    value, other, gap = np.round([*values, values[0] - values[1]], 4).tolist()
    yield Difference(level, name, len(groups), value, other, gap, interval, higher_is_better)


def _auc(items: Sequence[Judged]) -> Measure:
    sick, scores = np.array([item.abnormal for item in items]), [item.score for item in items]
    return lambda w: (
        roc_auc_score(sick, scores, sample_weight=w) if w[sick].any() and w[~sick].any() else None
    )


def _share(hits: Sequence[int], totals: Sequence[int]) -> Measure:
    return lambda w: float(w @ hits / (w @ totals)) if w @ totals else None


def _of_level(level: str, both: Sequence[Sequence[Judged]]) -> Iterator[Difference]:
    groups = np.array([item.group for item in both[0]])
    yield from _difference(level, "AUC", groups, [*map(_auc, both)], True)
    for abnormal, name in zip((True, False), _ALERTS[level], strict=True):
        kinds = [[item for item in items if item.abnormal == abnormal] for items in both]
        shares = [_share([item.alerted for item in kind], [1] * len(kind)) for kind in kinds]
        if kinds[0]:
            yield from _difference(
                level, name, np.array([i.group for i in kinds[0]]), shares, abnormal
            )


def compare(first: EvaluatedCells, other: EvaluatedCells) -> list[Difference]:
    """Of what both judged."""
    rows: list[Difference] = []
    for level in _ALERTS:
        named = [
            {item.name: item for item in each.judged.get(level, ())} for each in (first, other)
        ]
        if shared := [name for name in named[0] if name in named[1]]:
            rows += _of_level(level, [[items[name] for name in shared] for items in named])
    if first.found and other.found:
        counts = [np.array([row for _, *row in each.found]) for each in (first, other)]
        scores = [lambda w, c=c: f1(*(w @ c)) for c in counts]
        groups = np.array([group for group, *_ in first.found])
        rows += _difference("labelled fields", "finder's F1", groups, scores, True)
    return rows
