"""95% intervals that resample whole groups, because cells of one field are not independent."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from convert.evaluation.figures import Rate

RESAMPLES = 500
TAILS = (0.025, 0.975)


def resampled_weights(groups: np.ndarray) -> Iterator[np.ndarray]:
    """How often each cell is drawn, in each resampling of the groups."""
    names, index = np.unique(groups, return_inverse=True)
    chances = np.full(len(names), 1 / len(names))
    for draws in np.random.default_rng(0).multinomial(len(names), chances, RESAMPLES):
        yield draws[index]


def rate(hits: np.ndarray, groups: np.ndarray) -> Rate:
    """Never narrower than Wilson's interval, as resampling shows no doubt where groups agree."""
    group_count = len(set(groups.tolist()))
    low, high = np.quantile([np.average(hits, weights=w) for w in resampled_weights(groups)], TAILS)
    # Then only the groups are evidence, not each of their cells.
    trials = group_count if hits.all() or not hits.any() else len(hits)
    wilson = binomtest(round(hits.mean() * trials), trials).proportion_ci(method="wilson")
    bounds = (min(low, wilson.low), max(high, wilson.high)) if group_count > 1 else (0, 1)
    share, low, high = np.round([hits.mean(), *bounds], 4).tolist()
    return Rate(share, low, high, len(hits), group_count)


def auc_interval(
    truth: np.ndarray, scores: np.ndarray, groups: np.ndarray
) -> tuple[float, ...] | None:
    if len(set(groups.tolist())) == 1:
        return None
    areas = [
        roc_auc_score(truth, scores, sample_weight=weights)
        for weights in resampled_weights(groups)
        if weights[truth].any() and weights[~truth].any()
    ]
    return tuple(np.quantile(areas, TAILS).round(4).tolist())
