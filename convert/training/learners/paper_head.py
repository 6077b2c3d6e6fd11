"""Members as Manna et al. (2021) build them: a whole, frozen backbone under two dense layers."""

from functools import partial
from pathlib import Path

import keras
import numpy as np
from keras import layers
from numpy.random import Generator

from convert.networks.backbones import load_backbone
from convert.training.fitting import Batch, FitPlan, PendingBatch, fit, shuffled_batches
from convert.training.learners.base import FittedMember, TrainingInputs
from convert.training.learners.frozen import OnFrozenBackbone

# Those of Inception v3, Xception and DenseNet-169. Other backbones take those of their place.
WIDTHS = ((1024, 128), (256, 32), (1028, 64))
DROPOUT = 0.2
PIXELS = "0..1"


def _applied(stack: list[keras.Layer], x: keras.KerasTensor) -> keras.KerasTensor:
    for layer in stack:
        x = layer(x)
    return x


class PaperHead(OnFrozenBackbone):
    refits = False

    def __init__(self, name: str, inputs: TrainingInputs) -> None:
        recipe = inputs.recipe
        self._widths = WIDTHS[recipe.backbones.index(name) % len(WIDTHS)]
        backbone = load_backbone(name, recipe.input_px, inputs.weights, whole=True)
        pixels = keras.Input((recipe.input_px, recipe.input_px, 3), name="pixels")
        frozen = keras.Model(pixels, layers.Flatten()(backbone(pixels, PIXELS)))
        super().__init__(inputs, backbone, frozen)

    def fit(
        self, training: np.ndarray, validation: np.ndarray, seed: int, checkpoint: Path | None
    ) -> FittedMember:
        stack = [
            layers.Dense(self._widths[0], activation="relu"),
            layers.Dropout(DROPOUT),
            layers.Dense(self._widths[1], activation="relu"),
            layers.Dense(len(self._inputs.is_abnormal)),
        ]
        features = keras.Input(self._features.shape[1:])
        head = keras.Model(features, _applied(stack, features), name=self._backbone.name)
        plan = FitPlan(
            partial(keras.losses.categorical_crossentropy, from_logits=True),
            partial(self._batches, training),
            self._inputs.recipe.members,
            self._batch(validation),
            lambda learning_rate, _steps: keras.optimizers.RMSprop(learning_rate),
        )
        return FittedMember(
            lambda cells: np.asarray(head(self._features[cells])),
            lambda: self._whole(head),
            fit(head, plan, seed, checkpoint),
        )

    def _whole(self, head: keras.Model) -> keras.Model:
        logits = _applied(head.layers[1:], self._frozen.output)
        return keras.Model(self._frozen.input, logits, name=self._backbone.name)

    def _batches(self, cells: np.ndarray, rng: Generator) -> list[PendingBatch]:
        batches = shuffled_batches(len(cells), self._inputs.recipe.members.batch_size, rng)
        return [partial(self._batch, cells[chosen]) for chosen in batches]

    def _batch(self, cells: np.ndarray) -> Batch:
        return self._features[cells], self._inputs.one_hot(cells)
