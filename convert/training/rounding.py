"""Training with a network's filters already rounded to int8, so that converting loses none of them.

The converter gives each filter a scale of its own, and folding a normalization in changes only that
scale. So filters that lie on int8's steps here still do in the bundle.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
from keras import layers

STEPS = 127


@contextmanager
def filters_rounded(network: keras.Model) -> Iterator[None]:
    """They are frozen within the block, where the normalizations and head can make up for it."""
    convolutions = [
        layer
        for layer in network.layers
        if isinstance(layer, layers.Conv2D | layers.DepthwiseConv2D) and layer.trainable
    ]
    for layer in convolutions:
        kernel = layer.kernel.numpy()
        inputs = (0, 1) if isinstance(layer, layers.DepthwiseConv2D) else (0, 1, 2)
        step = abs(kernel).max(axis=inputs, keepdims=True).clip(1e-12) / STEPS
        layer.kernel.assign(np.rint(kernel / step) * step)
        layer.trainable = False
    try:
        yield
    finally:
        for layer in convolutions:
            layer.trainable = True
