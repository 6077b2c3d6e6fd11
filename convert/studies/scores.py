"""The papers' measures of a classifier, in percent, and McNemar's test between two."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import multilabel_confusion_matrix


@dataclass(frozen=True)
class Scores:
    """In percent. With two classes, of the abnormal one; with more, the mean over those present."""

    accuracy: float
    precision: float
    recall: float
    specificity: float
    f1: float


@dataclass(frozen=True)
class McNemar:
    """Cells that only one of two classifiers got right, and the exact two-sided p."""

    only_first: int
    only_second: int
    p: float


def score(truth: np.ndarray, called: np.ndarray, is_abnormal: Sequence[bool]) -> Scores:
    counted = np.flatnonzero(is_abnormal) if len(is_abnormal) == 2 else np.unique(truth)
    tn, fp, fn, tp = multilabel_confusion_matrix(truth, called, labels=counted).reshape(-1, 4).T
    ratios = (tp, tp + fp), (tp, tp + fn), (tn, tn + fp), (2 * tp, 2 * tp + fp + fn)
    means = [np.mean(top / np.maximum(bottom, 1)) for top, bottom in ratios]
    return Scores(*np.round(100 * np.array([np.mean(truth == called), *means]), 2).tolist())


def mean_and_spread(folds: Sequence[Scores]) -> tuple[Scores, Scores]:
    """The spread is the standard deviation over the folds, as in the paper's Table 4."""
    table = np.array([astuple(scores) for scores in folds])
    return Scores(*table.mean(axis=0).round(2).tolist()), Scores(
        *table.std(axis=0).round(2).tolist()
    )


def mcnemar(truth: np.ndarray, first: np.ndarray, second: np.ndarray) -> McNemar:
    wins = int(np.sum((first == truth) & (second != truth)))
    losses = int(np.sum((first != truth) & (second == truth)))
    return McNemar(
        wins, losses, float(binomtest(wins, wins + losses).pvalue) if wins + losses else 1.0
    )
