"""Choosing the FMMN's θ on validation cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.rules.fmmn import Fmmn, fit_fmmn

THETAS = (1.0, 0.8, 0.7, 0.6, 0.55, 0.5, 0.45, 0.4, 0.3, 0.2, 0.1, 0.05)
# Boxes times features. This many is 4 MB, and less than half the time of a member for each cell.
MAX_BOX_VALUES = 500_000
# Of accuracy: about what chance moves it by. Smaller boxes cost the rig time on every cell.
SLACK = 0.015

Labelled = tuple[np.ndarray, np.ndarray]
"""Features (cells, features) and the index of each cell's class."""


@dataclass(frozen=True)
class ThetaTrial:
    theta: float
    hyperboxes: int
    accuracy: float


def fit_shuffled(cells: Labelled, class_count: int, theta: float) -> Fmmn:
    """One-pass learning depends on order, and data comes sorted by class."""
    order = np.random.default_rng(0).permutation(len(cells[1]))
    return fit_fmmn(cells[0][order], cells[1][order], class_count, theta)


def choose_fmmn(
    training: Labelled,
    validation: Labelled,
    class_count: int,
    thetas: Sequence[float] = THETAS,
    max_box_values: float = MAX_BOX_VALUES,
    slack: float = 0.0,
) -> tuple[Fmmn, ThetaTrial, tuple[ThetaTrial, ...]]:
    """Try ever smaller boxes until too many. The largest θ within `slack` of the best wins."""
    tried: list[tuple[Fmmn, ThetaTrial]] = []
    for theta in sorted(thetas, reverse=True):
        network = fit_shuffled(training, class_count, theta)
        if tried and network.v.size > max_box_values:
            break
        right = network.memberships(validation[0]).argmax(axis=1) == validation[1]
        tried.append((network, ThetaTrial(theta, len(network.v), round(float(right.mean()), 4))))
    enough = max(trial.accuracy for _, trial in tried) - slack
    network, best = next(pair for pair in tried if pair[1].accuracy >= enough)
    return network, best, tuple(trial for _, trial in tried)
