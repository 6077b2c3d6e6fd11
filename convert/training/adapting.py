"""Fine-tuning a bundle's members on one laboratory's cells, without losing what they knew.

A bundle carries no training images to rehearse. So each member is also taught to answer as it did
on pictures that are no cell of this laboratory, and ends as near to where it began as it can.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import keras
import numpy as np
from numpy.random import Generator
from sklearn.metrics import roc_auc_score

from convert.networks.from_tflite import cannot_be_trained, keras_member
from convert.training.augment import degrade, random_pose, restain, warp
from convert.training.clumps import with_clump
from convert.training.fitting import Batch, FitPlan, PendingBatch, fit, shuffled_batches
from convert.training.learners.fine_tuned import POSITION_ERROR, member_loss
from convert.training.loss_curve import LossCurve
from convert.training.optimizers import annealed_relative_adam
from convert.training.recipes import Schedule
from edge.bundle.interpreter import TfliteModel
from edge.imaging import synthetic
from edge.imaging.crops import crop_nucleus
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize
from edge.rules.fusion import sigmoid, softmax
from edge.screening.ensemble import run_member

# For each labelled cell of a batch.
REHEARSED_SHARE = 0.25
# How far each weight may end from its old value toward its trained one (Wortsman et al., 2022).
# The least is taken that brings so much of the best gain, since forgetting grows with it.
KEPT_CHANGES, ENOUGH_GAIN = (0.0, 0.15, 0.25, 0.35), 0.85
ZOOM, RESTAINED_SHARE = 0.15, 0.5
DRAWN_SMEARS = 4
# In logits, on average. Rounding to int8 makes about a third of this.
MOST_REBUILDING_ERROR = 0.3


def drawn_crops(crop_um: float) -> list[Pixels]:
    """Of the cells of drawn smears, and of as many other places in them."""
    crops, rng = [], np.random.default_rng(0)
    for seed in range(DRAWN_SMEARS):
        smear = synthetic.draw_smear(1000, 1000, seed, 0.4)
        places = [(cell.x, cell.y) for cell in smear.cells]
        places += rng.integers(1000, size=(len(places), 2)).tolist()
        crops += [crop_nucleus(smear.pixels, *at, crop_um, synthetic.UM_PER_PX) for at in places]
    return crops


class Adapting:
    """One member. `meant` (cells, classes) says which classes each crop's label allows."""

    def __init__(
        self,
        name: str,
        content: bytes,
        crops: Sequence[Pixels],
        meant: np.ndarray,
        drawn: Sequence[Pixels],
    ) -> None:
        self._model, self._before = (keras_member(name, content) for _ in range(2))
        self._model.name, self._size = name, self._model.input.shape[2:0:-1]
        self._crops, self._drawn = ([resize(c, *self._size) for c in cs] for cs in (crops, drawn))
        self._classes = meant.shape[1]
        logits = self._before.predict(np.array(self._crops, np.float32), verbose=0)
        shipped = run_member(TfliteModel(content), self._crops[:32])["logits"]
        same_kind = logits.shape[1] - self._classes in (0, 1) and self._size[0] == self._size[1]
        if (
            not same_kind
            or np.abs(logits[:32, : self._classes] - shipped).mean() > MOST_REBUILDING_ERROR
        ):
            raise cannot_be_trained(name)
        # Among the classes that a label allows, the member's own leaning stands. No cell is debris.
        self._truths = np.zeros_like(logits)
        self._truths[:, : self._classes] = softmax(
            np.where(meant, logits[:, : self._classes], -1e9)
        )

    def fit(
        self, is_abnormal: Sequence[bool], schedule: Schedule, seed: int, checkpoint: Path
    ) -> tuple[keras.Model, LossCurve]:
        batches = partial(self._batches, schedule.batch_size)
        plan = FitPlan(member_loss(is_abnormal), batches, schedule, None, annealed_relative_adam)
        return self._model, fit(self._model, plan, seed, checkpoint)

    def go_back(
        self, crops: Sequence[Pixels], sick: np.ndarray, is_abnormal: Sequence[bool]
    ) -> float:
        """After `fit`, as far as these validation cells allow. Returns the change that is kept."""
        pairs = [*zip(self._before.get_weights(), self._model.get_weights(), strict=True)]
        pixels = np.array([resize(crop, *self._size) for crop in crops], np.float32)

        def keep(change: float) -> None:
            self._model.set_weights([old + change * (new - old) for old, new in pairs])

        areas = []
        for change in KEPT_CHANGES:
            keep(change)
            logits = self._model.predict(pixels, verbose=0)[:, : self._classes]
            areas.append(roc_auc_score(sick, softmax(logits) @ is_abnormal))
        gains = np.subtract(areas, areas[0])
        # Never none: a few validation cells can fail to show a small gain.
        kept = KEPT_CHANGES[max(1, int(np.argmax(gains >= ENOUGH_GAIN * gains.max())))]
        keep(kept)
        return kept

    def _batches(self, size: int, rng: Generator) -> list[PendingBatch]:
        return [
            partial(self._batch, at, rng) for at in shuffled_batches(len(self._crops), size, rng)
        ]

    def _batch(self, cells: np.ndarray, rng: Generator) -> Batch:
        count = max(1, round(REHEARSED_SHARE * len(cells)))
        rehearsed = np.array([_varied(self._other(rng), rng) for _ in range(count)], np.float32)
        logits = self._before.predict_on_batch(rehearsed)
        as_before = np.hstack(
            [softmax(logits[:, : self._classes]), sigmoid(logits[:, self._classes :])]
        )
        labelled = np.array([_varied(self._crops[at], rng) for at in cells], np.float32)
        return np.vstack([labelled, rehearsed]), np.vstack([self._truths[cells], as_before])

    def _other(self, rng: Generator) -> Pixels:
        """A drawn cell or place, a drawn clump, or what lies beside a labelled cell."""
        chance = rng.random()
        if chance < 0.5:
            return self._drawn[rng.integers(len(self._drawn))]
        crop = self._crops[rng.integers(len(self._crops))]
        x, y = len(crop) * rng.choice([0.05, 0.95], 2)
        beside = warp(crop, x, y, np.eye(2) * 0.6, len(crop))
        return with_clump(beside, rng) if chance < 0.8 else beside


def _varied(crop: Pixels, rng: Generator) -> Pixels:
    x, y = len(crop) * rng.normal(0.5, POSITION_ERROR, 2)
    posed = warp(crop, x, y, random_pose(rng, ZOOM), len(crop))
    return restain(degrade(posed, rng), rng) if rng.random() < RESTAINED_SHARE else posed
