"""A bundle's member as a Keras model again, so that it can be trained further.

A bundle holds only TFLite files. Their batch normalization is folded into the convolutions, and
their weights may be rounded, which changes the answers hardly at all.
"""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

from edge.base.errors import ConversionError

_TYPES = {0: np.float32, 1: np.float16, 2: np.int32, 4: np.int64, 9: np.int8}
_PADDINGS = ("same", "valid")
_FUSED = {0: None, 1: "relu", 3: "relu6"}
_ACTIVATIONS = {"LOGISTIC": "sigmoid", "HARD_SWISH": "hard_silu", "RELU": "relu", "RELU6": "relu6"}
_ARITHMETIC = {"ADD": ops.add, "SUB": ops.subtract, "MUL": ops.multiply}
Made = Callable[[Sequence[Any], Any], Any]


def _constant(model: Any, tensor: Any) -> np.ndarray | None:
    data = model.buffers[tensor.buffer].data
    if data is None or not len(data):
        return None
    values = np.frombuffer(bytes(data), _TYPES[tensor.type]).reshape([*tensor.shape])
    rounding = tensor.quantization
    if rounding is None or rounding.scale is None:
        return values.astype(np.float32) if values.dtype == np.float16 else values
    along = [-1 if axis == rounding.quantizedDimension else 1 for axis in range(values.ndim)]
    scale, zero = (np.reshape(each, along) for each in (rounding.scale, rounding.zeroPoint))
    return np.asarray((values - zero) * scale, np.float32)


def _filled(layer: keras.Layer, x: Any, kernel: np.ndarray, bias: Sequence[Any]) -> Any:
    y = layer(x)
    layer.set_weights([kernel, bias[0] if bias and bias[0] is not None else np.zeros(y.shape[-1])])
    return y


def _convolution(given: Sequence[Any], options: Any) -> Any:
    x, kernel, *bias = given
    steps = (options.strideH, options.strideW), _PADDINGS[options.padding]
    layer = layers.Conv2D(len(kernel), kernel.shape[1:3], *steps)
    return _filled(layer, x, kernel.transpose(1, 2, 3, 0), bias)


def _depthwise(given: Sequence[Any], options: Any) -> Any:
    x, kernel, *bias = given
    steps = (options.strideH, options.strideW), _PADDINGS[options.padding]
    return _filled(layers.DepthwiseConv2D(kernel.shape[1:3], *steps), x, kernel[0, ..., None], bias)


def _pooling(kind: type) -> Made:
    return lambda given, o: kind(
        (o.filterHeight, o.filterWidth), (o.strideH, o.strideW), _PADDINGS[o.padding]
    )(given[0])


def _cropping(given: Sequence[Any], options: Any) -> Any:
    x, begin, end, _ = given

    def margins(axis: int) -> tuple[int, int]:
        first = None if options.beginMask >> axis & 1 else int(begin[axis])
        last = None if options.endMask >> axis & 1 else int(end[axis])
        start, stop, _ = slice(first, last).indices(x.shape[axis])
        return start, x.shape[axis] - stop

    return layers.Cropping2D((margins(1), margins(2)))(x)


_OPERATORS: dict[str, Made] = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": lambda g, _: _filled(layers.Dense(len(g[1])), g[0], g[1].T, g[2:]),
    "MAX_POOL_2D": _pooling(layers.MaxPooling2D),
    "AVERAGE_POOL_2D": _pooling(layers.AveragePooling2D),
    "PAD": lambda g, _: layers.ZeroPadding2D(g[1][1:3].tolist())(g[0]),
    "MEAN": lambda g, o: ops.mean(g[0], g[1].ravel().tolist(), keepdims=o.keepDims),
    "CONCATENATION": lambda g, o: layers.Concatenate(o.axis)(list(g)),
    "STRIDED_SLICE": _cropping,
    "RESHAPE": lambda g, _: layers.Reshape(g[1][1:].tolist())(g[0]),
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE"), lambda g, _: g[0]),
    **{name: lambda g, _, f=f: f(*g) for name, f in _ARITHMETIC.items()},
    **{name: lambda g, _, f=f: layers.Activation(f)(g[0]) for name, f in _ACTIVATIONS.items()},
}


def _activation(operator: str, options: Any, output: Any) -> str | None:
    """An int8 graph leaves one out where the range of the output cuts it off anyway."""
    fused, rounding = _FUSED[getattr(options, "fusedActivationFunction", 0)], output.quantization
    may_have_one = operator in ("CONV_2D", "DEPTHWISE_CONV_2D", "ADD")
    if may_have_one and rounding and rounding.scale is not None and rounding.zeroPoint[0] == -128:
        return fused or ("relu6" if abs(255 * rounding.scale[0] - 6) < 0.01 else "relu")
    return fused


def keras_member(name: str, content: bytes) -> keras.Model:
    """Up to its last dense layer, which gives the logits and then any debris score."""
    model: Any = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    names = [flatbuffer_utils.opcode_to_name(model, each.opcodeIndex) for each in graph.operators]
    pixels = keras.Input([*map(int, graph.tensors[graph.inputs[0]].shape[1:])], name="pixels")
    values = {at: _constant(model, tensor) for at, tensor in enumerate(graph.tensors)}
    values |= {graph.inputs[0]: pixels, -1: None}
    try:
        count = len(names) - names[::-1].index("FULLY_CONNECTED")
        for operator, step in zip(names[:count], graph.operators, strict=False):
            options, output = step.builtinOptions, step.outputs[0]
            y = _OPERATORS[operator]([values[at] for at in step.inputs], options)
            activation = _activation(operator, options, graph.tensors[output])
            values[output] = layers.Activation(activation)(y) if activation else y
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise cannot_be_trained(name) from error
    return keras.Model(pixels, values[output], name="member")


def cannot_be_trained(name: str) -> ConversionError:
    return ConversionError(
        f"{name} is not built as the default recipe's members are, so it cannot be trained from its"
        " bundle: fine-tune its own Keras file, and convert that."
    )
