"""What every learner takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import keras
import numpy as np
from keras import KerasTensor, layers

from convert.training.loss_curve import LossCurve
from convert.training.pools import Pool
from convert.training.recipes import Recipe
from edge.imaging.pixels import Pixels


@dataclass(frozen=True)
class TrainingInputs:
    """`labels` indexes `is_abnormal`, for each crop. `weights` is a folder of backbones' files.

    `unlabelled` cuts crops from the training fields, and can be called once the finder is trained.
    It needs the names of the `classes`. The crops of `whole_cells` are the boxes around them.
    """

    recipe: Recipe
    crops: Sequence[Pixels]
    labels: np.ndarray
    is_abnormal: Sequence[bool]
    weights: Path | None
    cache: Path
    unlabelled: Callable[[], list[Pool]] | None = None
    classes: Sequence[str] = ()
    whole_cells: bool = False

    def one_hot(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(np.eye(len(self.is_abnormal))[self.labels[cells]], np.float32)


@dataclass(frozen=True)
class FittedMember:
    """`model` builds the whole member: RGB from 0 to 255 in, logits out of its last layer."""

    logits: Callable[[np.ndarray], np.ndarray]
    model: Callable[[], keras.Model]
    curve: LossCurve


class Learner(Protocol):
    """Cells are given as indices into the crops. Making one loads its weights, and no more."""

    refits: bool
    """Whether it is quick enough to fit again with the validation cells added."""

    def fit(
        self, training: np.ndarray, validation: np.ndarray, seed: int, checkpoint: Path | None
    ) -> FittedMember: ...


def whole_and_middle(features: KerasTensor) -> list[KerasTensor]:
    """Means over the whole crop, and over its middle, which is the nucleus in question."""
    side = features.shape[1]
    middle = layers.Cropping2D(((side * 3 // 8, side // 4),) * 2)(features)
    return [layers.GlobalAveragePooling2D()(part) for part in (features, middle)]
