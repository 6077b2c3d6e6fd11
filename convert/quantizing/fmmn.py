"""The FMMN as a TFLite graph."""

import numpy as np
import tensorflow as tf

from convert.networks.tflite import exporter
from edge.rules.fmmn import Fmmn


def export_fmmn(network: Fmmn) -> bytes:
    """Features in, each class's membership out. In float32: memberships crowd too close to 1."""
    of_class = np.equal.outer(np.arange(network.class_count), network.labels).astype(np.float32)

    def graph(features: tf.Tensor) -> dict[str, tf.Tensor]:
        point = tf.clip_by_value((features - network.low) / network.span, 0, 1)
        gaps = tf.maximum(point, network.v) - tf.minimum(point, network.w)
        lost = tf.reduce_mean(tf.minimum(gaps, 1 / network.gamma), axis=1) * network.gamma
        return {"memberships": tf.reduce_max((1 - lost / 2) * of_class, axis=1)[None]}

    with exporter("the FMMN", graph, network.low.shape) as export:
        return export("float32")
