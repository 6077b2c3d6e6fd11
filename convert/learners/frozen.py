"""What the learners share that train only a head, on a backbone that stays as it is."""

from functools import cached_property

import keras
import numpy as np

from convert.backbones import Backbone
from convert.feature_cache import cached_features
from convert.learners.base import Materials


class OnFrozenBackbone:
    """`frozen` is the model around `backbone` whose output the head takes."""

    def __init__(self, materials: Materials, backbone: Backbone, frozen: keras.Model) -> None:
        self._materials, self._backbone, self._frozen = materials, backbone, frozen

    @cached_property
    def _features(self) -> np.ndarray:
        materials = self._materials
        return cached_features(self._frozen, self._backbone, materials.crops, materials.cache)
