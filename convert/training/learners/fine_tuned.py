"""Members cut at mid-level and fine-tuned on augmented crops."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import keras
import numpy as np
from keras import KerasTensor, layers, ops
from numpy.random import Generator

from convert.networks.backbones import load_backbone
from convert.training.augment import at_an_edge, degrade, detail, random_pose, restain, warp
from convert.training.clumps import with_clump
from convert.training.fitting import Batch, FitPlan, Loss, PendingBatch, fit, shuffled_batches
from convert.training.learners.base import FittedMember, TrainingInputs, whole_and_middle
from convert.training.pools import UNKNOWN, Lesson, truth_of
from convert.training.rig_boxes import as_the_rig_cuts
from convert.training.rounding import filters_rounded
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize

LABEL_SMOOTHING = 0.05
DEBRIS_WEIGHT = 0.5
ZOOM = 0.25
# As a share of the crop: about how far the finder's point lies from a cytologist's.
POSITION_ERROR = 0.035
# Cells are kept larger than the input, so that turning them does not blur it.
ENLARGEMENT = 1.5
# Without these, a nucleus and its reflection pass for one large or double nucleus.
EDGE_SHARE = 0.1
# So that the training images' own look is learnt too.
UNCHANGED_SHARE = 0.3
# Dark, coarse chromatin is a sign of disease. Where augmentation washes all of it out, this much of
# an abnormal label goes to normal. Without it, members take any large bland nucleus for abnormal.
LABEL_SOFTENING = 0.7
# Most normal cells are easy, so an epoch takes only this share of them.
NORMAL_SHARE = 0.55
# For one more epoch with the filters rounded: its share of the learning rate, and its own draws.
ROUNDED_RATE, ROUNDED_SEED = 0.25, 1000


def member_loss(is_abnormal: Sequence[bool]) -> Loss:
    """Cross-entropy over the classes, plus that of abnormal or not, which is what flags a cell.

    A column past the classes says whether the crop is debris, which counts as normal.
    """
    abnormal, count = np.array(is_abnormal, np.float32), len(is_abnormal)

    def loss(truth: KerasTensor, logits: KerasTensor) -> KerasTensor:
        by_class = keras.losses.categorical_crossentropy(
            truth[:, :count], logits[:, :count], from_logits=True, label_smoothing=LABEL_SMOOTHING
        )
        is_abnormal = ops.sum(truth[:, :count] * abnormal, axis=-1)
        seems_abnormal = ops.sum(ops.softmax(logits[:, :count]) * abnormal, axis=-1)
        debris = ops.binary_crossentropy(truth[:, count:], logits[:, count:], from_logits=True)
        debris = ops.where(truth[:, count:] == UNKNOWN, 0.0, debris)
        flagging = ops.binary_crossentropy(is_abnormal, seems_abnormal)
        return by_class + flagging + DEBRIS_WEIGHT * ops.sum(debris, axis=-1)

    return loss


@dataclass(frozen=True, eq=False)
class _Example:
    enlarged: Pixels
    truth: np.ndarray
    under_a_clump: bool = False


class FineTuned:
    refits = False

    def __init__(self, name: str, inputs: TrainingInputs) -> None:
        self._inputs, self._side = inputs, inputs.recipe.side_of(name)
        self._schedule = inputs.recipe.members
        self._backbone = load_backbone(name, self._side, inputs.weights)
        self._pretrained = self._backbone.network.get_weights()
        self._columns = len(inputs.is_abnormal) + bool(inputs.unlabelled)
        self._is_abnormal = np.array(inputs.is_abnormal)
        self._normal = truth_of(Lesson.NORMAL_CELL, (), inputs.is_abnormal)[: self._columns]

    def fit(
        self, training: np.ndarray, validation: np.ndarray, seed: int, checkpoint: Path | None
    ) -> FittedMember:
        """The backbone is reused, so each call undoes the one before."""
        self._backbone.network.set_weights(self._pretrained)
        model, inputs = self._build(), self._inputs
        plan = FitPlan(
            member_loss(inputs.is_abnormal),
            partial(self._batches, training),
            self._schedule,
            (self._unaugmented(validation), np.array([self._cells[at].truth for at in validation])),
        )
        curve, count = fit(model, plan, seed, checkpoint), len(inputs.is_abnormal)
        rate = self._schedule.learning_rate * ROUNDED_RATE
        last = replace(plan, schedule=replace(self._schedule, epochs=1, learning_rate=rate))
        with filters_rounded(self._backbone.network):
            fit(
                model, last, seed + ROUNDED_SEED, checkpoint and checkpoint.with_suffix(".int8.npz")
            )
        return FittedMember(
            lambda at: model.predict(self._unaugmented(at), verbose=0)[:, :count],
            lambda: model,
            curve,
        )

    def _build(self) -> keras.Model:
        pixels = keras.Input((self._side, self._side, 3), name="pixels")
        pooled = [part for tap in self._backbone(pixels) for part in whole_and_middle(tap)]
        features = layers.Dropout(0.2)(layers.Concatenate()(pooled))
        head = layers.Dense(self._columns, kernel_initializer="zeros")
        return keras.Model(pixels, head(features), name=self._backbone.name)

    def _enlarged(self, crop: Pixels) -> Pixels:
        side = round(self._side * ENLARGEMENT)
        return resize(crop, side, side)

    @cached_property
    def _cells(self) -> list[_Example]:
        inputs, truths = self._inputs, np.eye(self._columns, dtype=np.float32)
        cells = zip(inputs.crops, inputs.labels, strict=True)
        return [_Example(self._enlarged(crop), truths[label]) for crop, label in cells]

    @cached_property
    def _unlabelled(self) -> list[tuple[list[_Example], float]]:
        """Pools of examples, each with its share."""
        inputs, pools = self._inputs, []
        for pool in inputs.unlabelled() if inputs.unlabelled else ():
            if pool.only_for_sifting and self._backbone.name != inputs.recipe.backbones[-1]:
                continue
            truth = truth_of(pool.lesson, inputs.classes, inputs.is_abnormal)
            drawn = pool.lesson is Lesson.UNDER_A_CLUMP
            if examples := [_Example(self._enlarged(crop), truth, drawn) for crop in pool.crops]:
                pools.append((examples, pool.share))
        return pools

    def _unaugmented(self, cells: np.ndarray) -> np.ndarray:
        crops = (self._inputs.crops[at] for at in cells)
        return np.array([resize(crop, self._side, self._side) for crop in crops], np.float32)

    def _batches(self, cells: np.ndarray, rng: Generator) -> list[PendingBatch]:
        inputs = self._inputs
        is_abnormal = self._is_abnormal[inputs.labels[cells]]
        # But never fewer normal cells than abnormal ones, where the data has as many.
        count = max(round(NORMAL_SHARE * (~is_abnormal).sum()), is_abnormal.sum())
        chosen = [*cells[is_abnormal], *rng.permutation(cells[~is_abnormal])[:count]]
        examples = [self._cells[at] for at in chosen]
        for pool, share in self._unlabelled:
            examples += [
                pool[at] for at in rng.integers(len(pool), size=round(share * len(chosen)))
            ]
        batches = shuffled_batches(len(examples), self._schedule.batch_size, rng)
        normal = [self._cells[at].enlarged for at in cells[~is_abnormal]]
        return [
            partial(self._batch, [examples[at] for at in batch], normal, rng) for batch in batches
        ]

    def _batch(
        self, examples: Sequence[_Example], normal: Sequence[Pixels], rng: Generator
    ) -> Batch:
        if self._inputs.whole_cells:
            examples = [
                self._as_cut(each, normal[int(rng.integers(len(normal)))], rng) for each in examples
            ]
        crops, truths = zip(*(self._augmented(example, rng) for example in examples), strict=True)
        return np.array(crops, np.float32), np.array(truths, np.float32)

    def _as_cut(self, example: _Example, normal: Pixels, rng: Generator) -> _Example:
        is_abnormal = bool(example.truth @ self._is_abnormal)
        return _Example(as_the_rig_cuts(example.enlarged, is_abnormal, normal, rng), example.truth)

    def _augmented(self, example: _Example, rng: Generator) -> tuple[Pixels, np.ndarray]:
        crop = with_clump(example.enlarged, rng) if example.under_a_clump else example.enlarged
        x, y = len(crop) * rng.normal(0.5, POSITION_ERROR, 2)
        posed = resize(warp(crop, x, y, random_pose(rng, ZOOM), len(crop)), self._side, self._side)
        if rng.random() < EDGE_SHARE:
            posed = at_an_edge(posed, rng)
        if rng.random() < UNCHANGED_SHARE:
            return posed, example.truth
        changed = restain(degrade(posed, rng), rng)
        is_abnormal = any(example.truth[: len(self._is_abnormal)][self._is_abnormal])
        softening = is_abnormal * LABEL_SOFTENING * max(0, 1 - detail(changed) / detail(posed))
        return changed, (1 - softening) * example.truth + softening * self._normal
