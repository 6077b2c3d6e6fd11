"""The first paper's study: a recipe's members and their fusions, fold by fold, in float."""

import logging
from dataclasses import dataclass

import keras
import numpy as np
from sklearn.metrics import confusion_matrix

from convert.studies.cells import Fold, StudyCells
from convert.studies.scores import McNemar, Scores, mcnemar, mean_and_spread, score
from convert.studies.voting import FUZZY_RANK, fusions
from convert.training.learners import LEARNERS
from convert.training.learners.base import Learner, TrainingInputs
from convert.training.loss_curve import LossCurve
from convert.tuning.fmmn import choose_fmmn, fit_shuffled
from edge.rules.fusion import softmax

log = logging.getLogger(__name__)

FMMN = "FMMN on the logits"


@dataclass(frozen=True)
class MethodResult:
    """`confusion` adds up the folds, with a row for each true class."""

    folds: tuple[Scores, ...]
    mean: Scores
    spread: Scores
    confusion: list[list[int]]
    fuzzy_rank_against: McNemar


@dataclass(frozen=True)
class CrossValidation:
    classes: tuple[str, ...]
    cells: int
    methods: dict[str, MethodResult]
    loss_curves: dict[str, list[LossCurve]]


@dataclass(frozen=True)
class _MemberFold:
    """Logits of every cell: `tuning` from before the validation cells could be learnt."""

    tuning: np.ndarray
    final: np.ndarray
    curve: LossCurve


def _fit_member(learner: Learner, fold: Fold, cell_count: int, seed: int) -> _MemberFold:
    keras.utils.set_random_seed(seed)
    everyone, fitted = (
        np.arange(cell_count),
        learner.fit(fold.fitting, fold.validation, seed, None),
    )
    tuning = final = fitted.logits(everyone)
    if learner.refits:
        final = learner.fit(fold.training, fold.validation, seed, None).logits(everyone)
    return _MemberFold(tuning, final, fitted.curve)


def _calls(members: dict[str, _MemberFold], cells: StudyCells, fold: Fold) -> dict[str, np.ndarray]:
    """What each method calls the fold's test cells."""
    labels, count = cells.labels, len(cells.classes)
    tuning = np.array([member.tuning for member in members.values()])
    final = np.array([member.final for member in members.values()])
    accuracy = (tuning.argmax(axis=2) == labels)[:, fold.validation].mean(axis=1)
    inner = ((np.hstack([*tuning])[at], labels[at]) for at in (fold.fitting, fold.validation))
    theta = choose_fmmn(next(inner), next(inner), count)[1].theta
    stacked = np.hstack([*final])
    network = fit_shuffled((stacked[fold.training], labels[fold.training]), count, theta)
    return {
        **dict(zip(members, final[:, fold.test].argmax(axis=2), strict=True)),
        **fusions(softmax(final[:, fold.test]), accuracy),
        FMMN: network.memberships(stacked[fold.test]).argmax(axis=1),
    }


def cross_validate(
    inputs: TrainingInputs, cells: StudyCells, count: int, seed: int
) -> CrossValidation:
    recipe, labels = inputs.recipe, cells.labels
    folds = [cells.fold(test, seed) for test in cells.test_sets(count, seed)]
    learners = {name: LEARNERS[recipe.learner](name, inputs) for name in recipe.backbones}
    called: dict[str, np.ndarray] = {}
    curves: dict[str, list[LossCurve]] = {name: [] for name in learners}
    for number, fold in enumerate(folds, 1):
        log.info("Fold %d of %d.", number, count)
        members = {n: _fit_member(each, fold, len(labels), seed) for n, each in learners.items()}
        for name, member in members.items():
            curves[name].append(member.curve)
        for method, calls in _calls(members, cells, fold).items():
            called.setdefault(method, np.full(len(labels), -1))[fold.test] = calls

    def result(calls: np.ndarray) -> MethodResult:
        scores = tuple(score(labels[f.test], calls[f.test], cells.is_abnormal) for f in folds)
        confusion = confusion_matrix(labels, calls, labels=range(len(cells.classes))).tolist()
        against = mcnemar(labels, called[FUZZY_RANK], calls)
        return MethodResult(scores, *mean_and_spread(scores), confusion, against)

    methods = {method: result(calls) for method, calls in called.items()}
    return CrossValidation(cells.classes, len(labels), methods, curves)
