"""Members for scant data: logistic regression on a frozen backbone's mid-level features."""

import warnings
from functools import partial
from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from convert.networks.backbones import load_backbone
from convert.training.learners.base import FittedMember, TrainingInputs, whole_and_middle
from convert.training.learners.frozen import OnFrozenBackbone
from convert.training.loss_curve import LossCurve
from edge.rules.fusion import softmax

# scikit-learn's C, for a few thousand standardized features and about as many cells.
INVERSE_PENALTY = 0.1
SOLVER_STEPS_PER_EPOCH = 10
# No feature is magnified more than this beside a typical one, or a dead channel's noise would be.
LEAST_SPREAD = 0.1
# Logits of a class that no training cell has.
_NEVER = -30.0


def _quarter_turn(pixels: KerasTensor) -> KerasTensor:
    return ops.flip(ops.transpose(pixels, (0, 2, 1, 3)), 1)


class LinearHead(OnFrozenBackbone):
    """A cell has no upright, so its features are averaged over its four quarter turns."""

    refits = True

    def __init__(self, name: str, inputs: TrainingInputs) -> None:
        side = inputs.recipe.input_px
        backbone = load_backbone(name, side, inputs.weights)
        pixels = turned = keras.Input((side, side, 3), name="pixels")
        views = []
        for _ in range(4):
            taps = backbone(turned)
            pooled = [part for tap in taps for part in whole_and_middle(tap)]
            views.append(layers.Concatenate()([*pooled, *map(layers.GlobalMaxPooling2D(), taps)]))
            turned = _quarter_turn(turned)
        super().__init__(inputs, backbone, keras.Model(pixels, layers.Average()(views)))

    def fit(
        self, training: np.ndarray, validation: np.ndarray, seed: int, checkpoint: Path | None
    ) -> FittedMember:
        """It takes seconds and has one optimum, so needs neither a seed nor a checkpoint."""
        features, labels = self._features, self._inputs.labels
        mean, spread = features[training].mean(axis=0), features[training].std(axis=0)
        spread = np.maximum(spread, LEAST_SPREAD * spread.mean() + 1e-12)
        standardized = (features[training] - mean) / spread
        solver = LogisticRegression(
            C=INVERSE_PENALTY, max_iter=SOLVER_STEPS_PER_EPOCH, warm_start=True
        )
        classes, losses = np.arange(len(self._inputs.is_abnormal)), []
        for _ in range(self._inputs.recipe.members.epochs):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                solver.fit(standardized, labels[training])
            kernel, bias = _dense_weights(solver, mean, spread, len(classes))
            probabilities = softmax(features @ kernel + bias)
            sets = training, validation
            losses.append([log_loss(labels[s], probabilities[s], labels=classes) for s in sets])
        return FittedMember(
            lambda cells: features[cells] @ kernel + bias,
            partial(self._whole, kernel, bias),
            LossCurve(*zip(*losses, strict=True)),
        )

    def _whole(self, kernel: np.ndarray, bias: np.ndarray) -> keras.Model:
        head = layers.Dense(len(bias))
        model = keras.Model(self._frozen.input, head(self._frozen.output), name=self._backbone.name)
        head.set_weights([kernel, bias])
        return model


def _dense_weights(
    solver: LogisticRegression, mean: np.ndarray, spread: np.ndarray, class_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The regression as one dense layer on raw features, with a column for every class."""
    slopes, intercepts = solver.coef_ / spread, solver.intercept_
    if len(slopes) == 1:
        slopes, intercepts = np.vstack([-slopes, slopes]) / 2, np.array([-0.5, 0.5]) * intercepts
    kernel = np.zeros((len(mean), class_count), np.float32)
    bias = np.full(class_count, _NEVER, np.float32)
    kernel[:, solver.classes_], bias[solver.classes_] = slopes.T, intercepts - slopes @ mean
    return kernel, bias
