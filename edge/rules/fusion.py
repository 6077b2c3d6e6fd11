"""Fuzzy-rank fusion (Manna et al., Scientific Reports 11, 14538, 2021).

Arrays of probabilities have the shape (members, ..., classes).
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """By way of tanh, which no logit overflows."""
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


def softmax(logits: ArrayLike) -> Floats:
    shifted = np.asarray(logits, np.float64) - np.max(logits, axis=-1, keepdims=True)
    weights = np.exp(shifted)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def rank_scores(probabilities: ArrayLike) -> Floats:
    """Eq. 4, the product of the ranks of Eqs. 2 and 3. It falls to 0 as confidence rises to 1."""
    deviation = (np.asarray(probabilities, np.float64) - 1) ** 2 / 2
    return np.asarray((1 - np.tanh(deviation)) * (1 - np.exp(-deviation)))


def fused_scores(probabilities: ArrayLike) -> Floats:
    """Eq. 5: each class's rank scores summed over the members."""
    return np.asarray(rank_scores(probabilities).sum(axis=0))


def winners(probabilities: ArrayLike) -> NDArray[np.intp]:
    """Eq. 6, which the paper prints as a minimum and means as its index."""
    return np.asarray(fused_scores(probabilities).argmin(axis=-1))


def settled(probabilities: ArrayLike) -> NDArray[np.bool_]:
    """Whether the winner leads by more than one further member's rank score could ever make up."""
    ranked = np.sort(fused_scores(probabilities), axis=-1)
    return np.asarray(ranked[..., 1] - ranked[..., 0] > rank_scores(0))


def abnormality(probabilities: Floats, is_abnormal: Sequence[bool]) -> Floats:
    """The members' mean belief in any abnormal class.

    The winning label cannot serve: a cell whose doubt is spread over several abnormal classes is
    won by the normal one.
    """
    return np.asarray(probabilities[..., list(is_abnormal)].sum(axis=-1).mean(axis=0).clip(0, 1))


def needs_no_last_member(
    probabilities: Floats, is_abnormal: Sequence[bool], flag_threshold: float | Floats
) -> NDArray[np.bool_]:
    """Whether, given all members but one, the label is settled and the flag is not in doubt.

    A flag is sure if it would stand with a last vote of 0. No absence of one is ever sure, so the
    others have to be under half of the threshold.
    """
    ran, score = len(probabilities), abnormality(probabilities, is_abnormal)
    flag_is_clear = (score * ran / (ran + 1) >= flag_threshold) | (score < flag_threshold / 2)
    return np.asarray(settled(probabilities) & flag_is_clear)
