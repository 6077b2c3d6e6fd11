"""A network as a TensorFlow function with named outputs, whatever file it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize

Graph = Callable[[tf.Tensor], dict[str, tf.Tensor]]
BATCH = 16


@dataclass(frozen=True)
class FloatModel:
    """`graph` takes a batch of RGB from 0 to 255, of `batch_size` if its file fixed one."""

    name: str
    graph: Graph
    shape: tuple[int, ...]
    batch_size: int | None = None

    @classmethod
    def of_keras(cls, name: str, pixels: keras.KerasTensor, **outputs: object) -> "FloatModel":
        model = keras.Model(pixels, outputs)
        return cls(name, lambda x: model(x, training=False), tuple(pixels.shape[1:]))

    @cached_property
    def _compiled(self) -> Graph:
        compiled: Graph = tf.function(self.graph, autograph=False)
        return compiled

    def resized(self, crops: Sequence[Pixels]) -> list[Pixels]:
        return [resize(crop, self.shape[1], self.shape[0]) for crop in crops]

    def run(self, crops: Sequence[Pixels], output: str) -> np.ndarray:
        """One row for each crop. The last batch is filled up, so that one trace serves all."""
        size, rows = self.batch_size or BATCH, []
        for start in tqdm(range(0, len(crops), size), self.name, leave=False, disable=None):
            batch = np.resize(self.resized(crops[start : start + size]), (size, *self.shape))
            rows.append(self._compiled(tf.constant(batch.astype(np.float32)))[output].numpy())
        return np.concatenate(rows)[: len(crops)]
