"""Our FMMN against hyperbox-brain's, on the same ResNet-18 features of labelled cells.

    pip install hyperbox-brain
    python -m benchmarks.fmmn_speed DATA

hyperbox-brain is under the GPL and is no dependency of edge-screen. Both get the same cells in the
same order, split 70 to 30 by group. Each takes the θ that does best on validation cells.
"""

import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from hbbrain.numerical_data.incremental_learner.fmnn import FMNNClassifier
from sklearn.preprocessing import MinMaxScaler

from convert.cli import options
from convert.data.layouts import read_datasets
from convert.studies.cells import StudyCells
from edge.rules.fmmn import GAMMA, fit_fmmn

THETAS = (0.1, 0.2, 0.3, 0.4, 0.5)
Predict = Callable[[np.ndarray], np.ndarray]


def fit_ours(features: np.ndarray, labels: np.ndarray, theta: float) -> Predict:
    network = fit_fmmn(features, labels, labels.max() + 1, theta)
    return lambda cells: network.memberships(cells).argmax(axis=1)


def fit_peer(features: np.ndarray, labels: np.ndarray, theta: float) -> Predict:
    # It reads the class 0 as "unlabelled".
    network = FMNNClassifier(theta=theta, gamma=GAMMA).fit(features, labels + 1)
    return lambda cells: np.asarray(network.predict(cells)) - 1


@click.command(help=__doc__)
@options.data
@options.task
@click.option("--input-px", default=128, show_default=True)
@options.cache
def main(data: tuple[Path, ...], task: str, input_px: int, cache: Path) -> None:
    labelled, abnormal = options.for_task(read_datasets(data), task, ())
    options.import_tensorflow()
    from convert.studies.extractors import backbone_features

    cells = StudyCells.of(labelled, abnormal, "group")
    fold = cells.seventy_thirty(seed=0)
    raw = backbone_features("resnet18", list(labelled.crops(None)), input_px, None, cache)
    features = MinMaxScaler(clip=True).fit(raw[fold.fitting]).transform(raw).astype(float)
    order, labels = np.random.default_rng(0).permutation(fold.fitting), cells.labels

    totals = []
    for name, fit in (("edge-screen", fit_ours), ("hyperbox-brain", fit_peer)):
        seconds, accuracy = 0.0, {}
        for theta in THETAS:
            start = time.perf_counter()
            predict = fit(features[order], labels[order], theta)
            seconds += time.perf_counter() - start
            accuracy[theta] = [
                np.mean(predict(features[at]) == labels[at]) for at in (fold.validation, fold.test)
            ]
        best = max(accuracy, key=lambda theta: accuracy[theta][0])
        sweep = " ".join(f"{test:.1%}" for _, test in accuracy.values())
        click.echo(
            f"{name:15} {seconds:6.2f} s to fit {len(THETAS)} θ on {len(order)} cells;"
            f" test accuracy {accuracy[best][1]:.1%} at θ {best} (at each θ: {sweep})"
        )
        totals.append(seconds)
    click.echo(f"Ratio {totals[1] / totals[0]:.1f}")


if __name__ == "__main__":
    main()
