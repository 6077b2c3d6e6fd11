"""A row of the table: what was measured, and its value with a 95% interval."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from convert.evaluation.intervals import auc_interval, rate
from edge.base.records import Slide

Row = tuple[str, str]


def share(name: str, hits: Sequence[bool] | np.ndarray, groups: np.ndarray | None = None) -> Row:
    found = rate(np.asarray(hits), np.arange(len(hits)) if groups is None else groups)
    return f"{name}, of {found.count}", f"{found.share:.1%} ({found.low:.0%} to {found.high:.0%})"


def auc(name: str, truth: np.ndarray, scores: Sequence[float], groups: np.ndarray | None) -> Row:
    groups = np.arange(len(truth)) if groups is None else groups
    low, high = auc_interval(truth, np.array(scores), groups) or (0, 1)
    return (
        f"{name}, of {len(truth)}",
        f"{roc_auc_score(truth, scores):.3f} ({low:.3f} to {high:.3f})",
    )


def flagged(name: str, slides: Sequence[Slide]) -> Row:
    hits = [at < slide.flagged_count for slide in slides for at in range(slide.cell_count)]
    return share(name, hits, np.repeat(np.arange(len(slides)), [s.cell_count for s in slides]))
