"""int8 with its avoidable errors taken out, for a model that plain int8 changes too much.

Rounding shifts each channel's mean, and the shifts add up from layer to layer, so they are measured
and taken off the biases (Nagel et al., 2019). The first layers stay float, and so does what follows
the last convolution: they are little work, and rounding there would blur chromatin or go straight
into the answer.
"""

import math
from collections.abc import Sequence
from copy import copy
from itertools import takewhile
from typing import Any

import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.convert import mlir_quantize
from tensorflow.lite.python.optimize.calibrator import Calibrator
from tensorflow.lite.tools import flatbuffer_utils

from edge.bundle.interpreter import interpreter_class, native_logs_hidden

# With three colours coming in, int8 is no quicker in these.
FLOAT_LAYERS = 2
# Each costs a run of all the samples, so a deeper model has only every so many corrected.
MOST_LAYERS = 48
# A channel that is seldom within its range says too little to be moved in full.
LEAST_LIVE_SHARE = 0.25


def corrected_int8(float32: bytes, samples: Sequence[np.ndarray]) -> bytes:
    original = _model(float32)
    with native_logs_hidden():
        calibrated = Calibrator(float32).calibrate(
            lambda: ([sample[None].astype(np.float32)] for sample in samples)
        )
        # Per-channel dense layers need a version that tflite-runtime 2.14 lacks.
        rounded = _model(
            mlir_quantize(
                calibrated,
                denylisted_nodes=_stem(original) + _head(original),
                disable_per_channel_for_dense_layers=True,
            )
        )
    layers = _convolutions(original), _convolutions(rounded)
    if len(layers[0]) == len(layers[1]) > 0:
        pairs = [*zip(*layers, strict=True)][:: -math.ceil(len(layers[0]) / MOST_LAYERS)][::-1]
        wanted = _channel_means(original, [before for before, _ in pairs], samples)
        for (_, layer), (means, _live) in zip(pairs, wanted, strict=True):
            _centre(rounded, layer, means, samples)
    return _file(rounded)


def _model(content: bytes) -> Any:
    return schema.ModelT.InitFromPackedBuf(content, 0)


def _file(model: Any) -> bytes:
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def _convolutions(model: Any) -> list[Any]:
    return [
        step
        for step in model.subgraphs[0].operators
        if flatbuffer_utils.opcode_to_name(model, step.opcodeIndex).endswith("CONV_2D")
    ]


def _stem(model: Any) -> list[str]:
    """The names of the results up to the first convolution that is rounded."""
    graph, rounded = model.subgraphs[0], _convolutions(model)[FLOAT_LAYERS:]
    before = takewhile(lambda step: step not in rounded, graph.operators)
    return [graph.tensors[step.outputs[0]].name.decode() for step in before]


def _head(model: Any) -> list[str]:
    """The names of the results that no convolution makes or depends on."""
    graph, head = model.subgraphs[0], []
    body = {step.outputs[0] for step in _convolutions(model)}
    for step in reversed(graph.operators):
        if body & {*step.outputs}:
            body |= {*step.inputs}
        else:
            head.append(graph.tensors[step.outputs[0]].name.decode())
    return head


def _channel_means(
    model: Any, layers: Sequence[Any], samples: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """For each layer (2, channels): its mean as stored, and the share within int8's range."""
    part, graph = copy(model), copy(model.subgraphs[0])
    graph.operators = graph.operators[: graph.operators.index(layers[-1]) + 1]
    graph.outputs = [layer.outputs[0] for layer in layers]
    part.subgraphs, part.signatureDefs = [graph, *model.subgraphs[1:]], None
    with native_logs_hidden():
        interpreter = interpreter_class()(model_content=_file(part))
        interpreter.allocate_tensors()

    def means(output: int) -> np.ndarray:
        values = interpreter.get_tensor(output)
        values = values.reshape(-1, values.shape[-1])
        return np.array([values.mean(axis=0), ((values > -128) & (values < 127)).mean(axis=0)])

    totals: list[Any] = [0.0] * len(layers)
    for sample in samples:
        interpreter.tensor(graph.inputs[0])()[0] = sample
        interpreter.invoke()
        totals = [total + means(at) for total, at in zip(totals, graph.outputs, strict=True)]
    return [total / len(samples) for total in totals]


def _centre(model: Any, layer: Any, wanted: np.ndarray, samples: Sequence[np.ndarray]) -> None:
    tensors = model.subgraphs[0].tensors
    output, bias = tensors[layer.outputs[0]], tensors[layer.inputs[-1]]
    kinds = schema.TensorType.INT8, schema.TensorType.INT32
    if (output.type, bias.type) != kinds or output.shape[-1] != len(wanted):
        return
    ((levels, live),) = _channel_means(model, [layer], samples)
    error = wanted - (levels - output.quantization.zeroPoint[0]) * output.quantization.scale[0]
    moved = np.frombuffer(bytes(model.buffers[bias.buffer].data), np.int32)
    moved = moved + error / np.maximum(live, LEAST_LIVE_SHARE) / bias.quantization.scale
    # In a buffer of its own, since layers with equal biases share one.
    model.buffers.append(buffer := schema.BufferT())
    buffer.data = np.rint(moved).clip(-(2**30), 2**30).astype(np.int32).view(np.uint8)
    bias.buffer = len(model.buffers) - 1
