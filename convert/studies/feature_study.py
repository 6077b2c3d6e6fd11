"""The second paper's study: the FMMN over θ beside classical classifiers, on fixed features."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from convert.data.datasets import Dataset
from convert.studies.arff import to_arff
from convert.studies.cells import Fold, StudyCells
from convert.studies.scores import Scores, score
from convert.tuning.fmmn import choose_fmmn, fit_shuffled
from edge.base.durable import write_atomically

THETAS = tuple(step / 10 for step in range(11))
CLASSIFIERS: dict[str, Callable[[int], Any]] = {
    "logistic regression": lambda _: LogisticRegression(max_iter=1000),
    "naive Bayes": lambda _: GaussianNB(),
    "random forest": lambda seed: RandomForestClassifier(random_state=seed),
    # As Weka's RandomTree: one unpruned tree that sees a few random features at each node.
    "random tree": lambda seed: DecisionTreeClassifier(max_features="log2", random_state=seed),
}


@dataclass(frozen=True)
class ThetaResult:
    theta: float
    hyperboxes: int
    scores: Scores


@dataclass(frozen=True)
class FeatureResult:
    """All scores are on the test set. `chosen_theta` did best on the validation set."""

    features: str
    task: str
    training_cells: int
    test_cells: int
    classifiers: dict[str, Scores]
    fmmn: tuple[ThetaResult, ...]
    chosen_theta: float


def run_study(
    features: Mapping[str, np.ndarray],
    data: Dataset,
    abnormal: tuple[str, ...],
    split_by: str,
    seed: int,
    arff_folder: Path | None,
) -> list[FeatureResult]:
    """Every set of features on both tasks, over one split of 70 to 30."""
    tasks = {"2-class": StudyCells.of(data.two_class(abnormal), ("abnormal",), split_by)}
    cells = StudyCells.of(data, abnormal, split_by)
    if len(cells.classes) > 2:
        tasks["all-classes"] = cells
    fold = cells.seventy_thirty(seed)
    results = []
    for (name, values), (task, cells) in product(features.items(), tasks.items()):
        results.append(_study(name, task, values, cells, fold, seed))
        if arff_folder:
            arff_folder.mkdir(parents=True, exist_ok=True)
            for part, at in (("train", fold.training), ("test", fold.test)):
                text = to_arff(f"{name}-{task}", values[at], cells.labels[at], cells.classes)
                write_atomically(arff_folder / f"{name}-{task}-{part}.arff", text.encode())
    return results


def _study(
    name: str, task: str, features: np.ndarray, cells: StudyCells, fold: Fold, seed: int
) -> FeatureResult:
    fitting, validation, training, test = (
        (features[at], cells.labels[at])
        for at in (fold.fitting, fold.validation, fold.training, fold.test)
    )

    def scored(called: np.ndarray) -> Scores:
        return score(test[1], called, cells.is_abnormal)

    classifiers = {
        label: scored(make_pipeline(MinMaxScaler(), make(seed)).fit(*training).predict(test[0]))
        for label, make in CLASSIFIERS.items()
    }
    sweep = []
    for theta in tqdm(THETAS, f"{name}, {task}", leave=False, disable=None):
        network = fit_shuffled(training, len(cells.classes), theta)
        called = network.memberships(test[0]).argmax(axis=1)
        sweep.append(ThetaResult(theta, len(network.v), scored(called)))
    chosen = choose_fmmn(fitting, validation, len(cells.classes), THETAS, math.inf)[1].theta
    counts = len(fold.training), len(fold.test)
    return FeatureResult(name, task, *counts, classifiers, tuple(sweep), chosen)
