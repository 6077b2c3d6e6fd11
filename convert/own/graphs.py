"""Finding the logits and the features in any classifier, by reading its frozen graph.

That treats all file formats alike, and sees through nested models.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from convert.networks.float_model import FloatModel
from convert.networks.pixel_scaling import SCALINGS
from convert.own.files import open_model
from convert.own.precision import in_float32
from convert.own.randomness import RANDOM_OPERATOR
from edge.base.errors import CallError, ConversionError
from edge.bundle.interpreter import native_logs_hidden

_PASSING_ON = {"Identity", "Cast", "Reshape", "Squeeze"}
_WEIGHTED = {"MatMul", "BatchMatMulV2", "Conv2D"}
_LEAST_PROBABILITY = 1e-12


def load_own_model(path: Path, name: str, input_px: int | None) -> FloatModel:
    """It takes pixels as its file does, so needs `with_scaling`."""
    function, spec = open_model(path)
    if spec.shape.rank != 4 or spec.shape[3] != 3:
        raise ConversionError(
            f"{path} takes {spec.shape}, and not (batch, height, width, 3) RGB: put an input of"
            " that shape in front of it, with a Permute layer if its channels come first."
        )
    batch, *sides, _ = spec.shape
    if batch not in (None, 1):
        raise ConversionError(
            f"{path} takes only batches of {batch}: save it with"
            " model.save('NAME.keras'), and convert that."
        )
    shape = (*(side or input_px or 0 for side in sides), 3)
    if not all(shape):
        raise CallError(f"{path} takes images of any size: give the one it learnt as --input-px.")
    traced = tf.function(lambda x: function(tf.cast(x, spec.dtype)), autograph=False)
    try:
        with native_logs_hidden():
            concrete = traced.get_concrete_function(tf.TensorSpec((batch, *shape)))
            frozen = in_float32(convert_variables_to_constants_v2(concrete))
    except (ValueError, tf.errors.OpError) as error:
        if not all(sides):
            raise ConversionError(
                f"{path} cannot run on images of {shape[1]}×{shape[0]} pixels: check --input-px."
            ) from error
        raise _acts_as_in_training(path) from error
    if any(RANDOM_OPERATOR.fullmatch(op.type) for op in frozen.graph.get_operations()):
        raise _acts_as_in_training(path)
    if len(frozen.outputs) != 1:
        raise ConversionError(
            f"{path} has {len(frozen.outputs)} outputs, and a member has one: save"
            " keras.Model(model.input, model.outputs[N]), where N is that of the classes."
        )

    scores = _source(frozen.outputs[0])
    activation = scores.op.type
    if activation in ("Softmax", "Sigmoid"):
        scores = scores.op.inputs[0]
    both = frozen.prune(frozen.inputs[0], [scores, _features(scores, frozen.inputs[0], path)])
    is_probability = activation not in ("Softmax", "Sigmoid") and _sums_to_one(frozen, batch, shape)

    def graph(pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        logits, features = (_pooled(tf.cast(output, tf.float32)) for output in both(pixels))
        if logits.shape[1] == 1:
            # Keras's two-class convention: one score, that of the second class.
            logits = tf.concat([-logits, logits], axis=1) / 2
        elif activation == "Sigmoid" or is_probability:
            shares = logits if is_probability else tf.sigmoid(logits)
            logits = tf.math.log(tf.maximum(shares, _LEAST_PROBABILITY))
        return {"logits": logits, "features": features}

    return FloatModel(name, graph, shape, batch)


def _acts_as_in_training(path: Path) -> ConversionError:
    return ConversionError(
        f"{path} draws random numbers or alters its own weights, as in training: save it with"
        " model.save('NAME.keras'), and convert that."
    )


def with_scaling(model: FloatModel, pixels: str) -> FloatModel:
    scaling = SCALINGS[pixels]

    def graph(rgb: tf.Tensor) -> dict[str, tf.Tensor]:
        ordered = tf.reverse(rgb, [-1]) if scaling.bgr else rgb
        return model.graph(ordered * scaling.scale + scaling.offset)

    return replace(model, graph=graph)


def _source(tensor: tf.Tensor) -> tf.Tensor:
    while tensor.op.type in _PASSING_ON:
        tensor = tensor.op.inputs[0]
    return tensor


def _features(scores: tf.Tensor, pixels: tf.Tensor, path: Path) -> tf.Tensor:
    """What enters the last layer with weights, from before any flattening."""
    downstream = {pixels.name}
    for operation in pixels.graph.get_operations():  # Listed in the order in which they run.
        if any(given.name in downstream for given in operation.inputs):
            downstream |= {output.name for output in operation.outputs}
    tensor = scores
    while earlier := [given for given in tensor.op.inputs if given.name in downstream]:
        if tensor.op.type in _WEIGHTED:
            return _source(earlier[0])
        tensor = earlier[0]
    raise ConversionError(f"{path} has no dense or convolutional layer to take features from.")


def _pooled(tensor: tf.Tensor) -> tf.Tensor:
    between = list(range(1, tensor.shape.rank - 1))
    return tf.reduce_mean(tensor, between) if between else tensor


def _sums_to_one(
    frozen: tf.types.experimental.ConcreteFunction, batch: int | None, shape: tuple[int, ...]
) -> bool:
    """Probabilities need not end in a softmax: a model may average several, for one."""
    noise = np.random.default_rng(0).random((batch or 2, *shape), np.float32)
    scores = frozen(tf.constant(noise))[0].numpy()
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=-1), 1, atol=1e-3))
