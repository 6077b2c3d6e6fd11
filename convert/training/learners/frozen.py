"""What the learners share that train only a head, on a backbone that stays as it is."""

from functools import cached_property

import keras
import numpy as np

from convert.networks.backbones import Backbone
from convert.networks.feature_cache import cached_features
from convert.training.learners.base import TrainingInputs


class OnFrozenBackbone:
    """`frozen` is the model around `backbone` whose output the head takes."""

    def __init__(self, inputs: TrainingInputs, backbone: Backbone, frozen: keras.Model) -> None:
        self._inputs, self._backbone, self._frozen = inputs, backbone, frozen

    @cached_property
    def _features(self) -> np.ndarray:
        inputs = self._inputs
        return cached_features(self._frozen, self._backbone, inputs.crops, inputs.cache)
