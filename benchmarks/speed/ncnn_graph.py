"""A float32 TFLite graph as ncnn's .param and .bin files.

It does what ncnn's own tools do for speed: padding and activations go into the convolutions, and
an int8 convolution hands its integers straight to the next. The numbered parameters are ncnn's
own, as in its docs/developer-guide/operators.md.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import click
import numpy as np
from ai_edge_litert import schema_py_generated as schema

INPUT, OUTPUT = "input", "output"
CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")
# The four bytes that say how a layer's weights are stored.
FLOAT32_TAG, INT8_TAG = bytes(4), (0x000D4B38).to_bytes(4, "little")
SAME_UPPER = -233
_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
# In the order of BinaryOp's codes.
_ARITHMETIC = ("ADD", "SUB", "MUL")
Parameters = dict[int, Any]
# TFLite's fused activations, each as an operator and as the parameters of a layer with weights.
_FUSED: dict[int, tuple[str, Parameters]] = {
    1: ("RELU", {9: 1}),
    3: ("RELU6", {9: 3, 10: [0.0, 6.0]}),
}


@dataclass(frozen=True)
class Layer:
    """`kernel` has a row for each output channel. `rest` are stored after it, with no tag."""

    kind: str
    parameters: Parameters = field(default_factory=dict)
    kernel: np.ndarray | None = None
    rest: tuple[np.ndarray, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


def _convolution(kind: str, kernel: np.ndarray, bias: np.ndarray, options: Any) -> Layer:
    """`kernel` is (outputs, inputs, height, width)."""
    count, _, height, width = kernel.shape
    padding = SAME_UPPER if options.padding == schema.Padding.SAME else 0
    parameters = {0: count, 1: width, 11: height, 3: options.strideW, 13: options.strideH}
    parameters |= {4: padding, 5: 1, 6: kernel.size} | ({7: count} if "Depth" in kind else {})
    return Layer(kind, parameters, kernel.reshape(count, -1), (bias,))


def _dense(given: Sequence[Any], _: Any) -> Layer:
    kernel, bias = given[1], tuple(each for each in given[2:] if isinstance(each, np.ndarray))
    return Layer("InnerProduct", {0: len(kernel), 1: len(bias), 2: kernel.size}, kernel, bias)


def _pooling(kind: int, shape: Sequence[int], o: Any) -> Layer:
    """An average leaves out only such padding as is spelt out."""
    parameters = {0: kind, 5: 1, 1: o.filterWidth, 11: o.filterHeight, 2: o.strideW, 12: o.strideH}
    if o.padding == schema.Padding.SAME:
        down = max(0, o.filterHeight - 1 - (shape[1] - 1) % o.strideH)
        across = max(0, o.filterWidth - 1 - (shape[2] - 1) % o.strideW)
        parameters |= {13: down // 2, 15: -(-down // 2), 3: across // 2, 14: -(-across // 2)}
    return Layer("Pooling", parameters)


def _arithmetic(operator: str, given: Sequence[Any], _: Any) -> Layer:
    code = _ARITHMETIC.index(operator)
    if not isinstance(constant := given[1], np.ndarray):
        return Layer("BinaryOp", {0: code})
    if constant.size == 1:
        return Layer("BinaryOp", {0: code, 1: 1, 2: float(constant.item())})
    if operator == "MUL":
        return Layer("Scale", {0: constant.size}, rest=(constant,))
    return Layer("Bias", {0: constant.size}, rest=(-constant if operator == "SUB" else constant,))


def _crop(given: Sequence[Any], options: Any) -> Layer:
    starts = [0 if options.beginMask >> axis & 1 else given[1][axis] for axis in (1, 2)]
    ends = [2**31 - 1 if options.endMask >> axis & 1 else given[2][axis] for axis in (1, 2)]
    return Layer("Crop", {9: starts, 10: ends, 11: [1, 2]})


# Each is given its inputs, as the value of a constant or the shape of any other, and its options.
_OPERATORS: dict[str, Callable[[Sequence[Any], Any], Layer]] = {
    "CONV_2D": lambda g, o: _convolution(CONVOLUTIONS[0], g[1].transpose(0, 3, 1, 2), g[2], o),
    "DEPTHWISE_CONV_2D": lambda g, o: _convolution(
        CONVOLUTIONS[1], g[1].transpose(3, 0, 1, 2), g[2], o
    ),
    "FULLY_CONNECTED": _dense,
    "MAX_POOL_2D": lambda g, o: _pooling(0, g[0], o),
    "AVERAGE_POOL_2D": lambda g, o: _pooling(1, g[0], o),
    "PAD": lambda g, _: Layer("Padding", dict(enumerate(g[1][1:3].ravel()))),
    "MEAN": lambda *_: Layer("Pooling", {0: 1, 4: 1}),
    "CONCATENATION": lambda *_: Layer("Concat"),
    "STRIDED_SLICE": _crop,
    "RESHAPE": lambda *_: Layer("Flatten"),
    "LOGISTIC": lambda *_: Layer("Sigmoid"),
    "HARD_SWISH": lambda *_: Layer("HardSwish", {0: 1 / 6, 1: 0.5}),
    "RELU": lambda *_: Layer("ReLU"),
    "RELU6": lambda *_: Layer("Clip", {0: 0.0, 1: 6.0}),
    **{name: partial(_arithmetic, name) for name in _ARITHMETIC},
}


def _activated(layer: Layer, activation: int) -> list[Layer]:
    if not activation:
        return [layer]
    operator, fused = _FUSED[activation]
    if layer.kernel is None:
        return [layer, _OPERATORS[operator]((), None)]
    return [replace(layer, parameters=layer.parameters | fused)]


def read_layers(content: bytes) -> list[Layer]:
    """Of a member as `keras_member` builds it, with one output."""
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    (graph,) = model.subgraphs
    names = {graph.inputs[0]: INPUT, graph.outputs[0]: OUTPUT}
    constants = {
        at: np.frombuffer(bytes(data), np.int32 if tensor.type else np.float32).reshape(
            tensor.shape
        )
        for at, tensor in enumerate(graph.tensors)
        if (data := model.buffers[tensor.buffer].data) is not None and len(data)
    }
    layers = [Layer("Input", outputs=(INPUT,))]
    for step in graph.operators:
        operator = _NAMES[model.operatorCodes[step.opcodeIndex].builtinCode]
        options = step.builtinOptions
        if operator not in _OPERATORS:
            raise click.ClickException(f"{operator} has no translation for ncnn.")
        given = [constants.get(at, tuple(graph.tensors[at].shape)) for at in step.inputs]
        layer = _OPERATORS[operator](given, options)
        chain = _activated(layer, getattr(options, "fusedActivationFunction", 0))
        (made,), shape = step.outputs, graph.tensors[step.outputs[0]].shape
        if operator in ("MEAN", "RESHAPE") and len(shape) == 4:
            chain.append(Layer("Reshape", {0: shape[2], 1: shape[1], 2: shape[3]}))
        inputs = tuple(
            names.get(at, f"t{at}") for at in step.inputs if at >= 0 and at not in constants
        )
        for left, each in zip(reversed(range(len(chain))), chain, strict=True):
            outputs = (names.get(made, f"t{made}") + "'" * left,)
            layers.append(replace(each, inputs=inputs, outputs=outputs))
            inputs = outputs
    return _padding_folded(layers)


def _readers(layers: Sequence[Layer], blob: str) -> list[Layer]:
    return [layer for layer in layers if blob in layer.inputs]


def _padding_folded(layers: Sequence[Layer]) -> list[Layer]:
    pads = {
        layer.outputs: layer
        for layer in layers
        if layer.kind == "Padding"
        and all(
            reader.kind in CONVOLUTIONS and not reader.parameters[4]
            for reader in _readers(layers, *layer.outputs)
        )
    }
    folded = []
    for layer in layers:
        if pad := pads.get(layer.inputs):
            sides = dict(zip((14, 16, 4, 15), pad.parameters.values(), strict=True))
            folded.append(replace(layer, parameters=layer.parameters | sides, inputs=pad.inputs))
        elif layer.outputs not in pads:
            folded.append(layer)
    return folded


def quantized(layers: Sequence[Layer], ranges: Mapping[str, float]) -> list[Layer]:
    """As ncnn2int8 makes them. `ranges` has the largest magnitude of each convolution's input."""

    def int8(layer: Layer) -> Layer:
        if layer.kind not in CONVOLUTIONS or layer.kernel is None:
            return layer
        scales = 127 / np.maximum(abs(layer.kernel).max(axis=1), 1e-6)
        kernel = np.rint(layer.kernel * scales[:, None]).astype(np.int8)
        readers = _readers(layers, *layer.outputs)
        handed_on = bool(readers) and all(reader.kind in CONVOLUTIONS for reader in readers)
        blobs = layer.inputs + layer.outputs * handed_on
        rest = (*layer.rest, scales, np.array([127 / ranges[blob] for blob in blobs]))
        parameters = layer.parameters | {8: 101 if handed_on else 1}
        return replace(layer, parameters=parameters, kernel=kernel, rest=rest)

    return [*map(int8, layers)]


def _with_splits(layers: Sequence[Layer]) -> list[Layer]:
    """In ncnn a blob has one reader."""
    uses = Counter(blob for layer in layers for blob in layer.inputs)
    copies = {
        blob: [f"{blob}.{n}" for n in range(count)] for blob, count in uses.items() if count > 1
    }
    split = []
    for layer in layers:
        inputs = tuple(copies[blob].pop() if blob in copies else blob for blob in layer.inputs)
        split.append(replace(layer, inputs=inputs))
        if each := copies.get(layer.outputs[0]):
            split.append(Layer("Split", inputs=layer.outputs, outputs=tuple(each)))
    return split


def _parameter(key: int, value: Any) -> str:
    if isinstance(value, list):
        return f"{-23300 - key}={','.join(map(str, [len(value), *value]))}"
    return f"{key}={value:e}" if isinstance(value, float) else f"{key}={value}"


def files(layers: Sequence[Layer]) -> tuple[str, bytes]:
    """The .param file's text and the .bin file's content."""
    layers = _with_splits(layers)
    lines = ["7767517", f"{len(layers)} {sum(len(layer.outputs) for layer in layers)}"]
    weights = bytearray()
    for at, layer in enumerate(layers):
        words = [layer.kind, f"layer{at}", str(len(layer.inputs)), str(len(layer.outputs))]
        parameters = (_parameter(*each) for each in layer.parameters.items())
        lines.append(" ".join([*words, *layer.inputs, *layer.outputs, *parameters]))
        if layer.kernel is not None:
            weights += INT8_TAG if layer.kernel.dtype == np.int8 else FLOAT32_TAG
            weights += layer.kernel.tobytes() + bytes(-layer.kernel.nbytes % 4)
        for values in layer.rest:
            weights += values.astype(np.float32).tobytes()
    return "\n".join(lines) + "\n", bytes(weights)
