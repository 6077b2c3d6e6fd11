"""Turning a graph that computes in half precision, which TFLite cannot, into one of float32."""

from typing import Any

import numpy as np
import tensorflow as tf

_HALVES = {tf.float16.as_datatype_enum, tf.bfloat16.as_datatype_enum}
_FULL = tf.float32.as_datatype_enum


def _widen(nodes: Any) -> bool:
    changed = False
    for value in (value for node in nodes for value in node.attr.values()):
        if value.type in _HALVES:
            value.type, changed = _FULL, True
        elif value.HasField("tensor") and value.tensor.dtype in _HALVES:
            value.tensor.CopyFrom(
                tf.make_tensor_proto(tf.make_ndarray(value.tensor).astype(np.float32))
            )
        elif _HALVES & set(value.list.type):
            value.list.type[:] = [_FULL if kind in _HALVES else kind for kind in value.list.type]
    return changed


def in_float32(frozen: Any) -> Any:
    """Of a frozen function of one input."""
    graph = frozen.graph.as_graph_def()
    if not _widen(graph.node):
        return frozen
    wrapped = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), [])
    return wrapped.prune(frozen.inputs[0].name, [output.name for output in frozen.outputs])
