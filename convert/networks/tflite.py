"""Turning a TensorFlow function into a TFLite file that both interpreters load."""

import io
import logging
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf
from tensorflow.lite.python.convert_phase import ConverterError
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from convert.networks.float_model import Graph
from edge.base.errors import ConversionError
from edge.bundle.interpreter import native_logs_hidden

Export = Callable[[str], bytes]


@contextmanager
def exporter(
    name: str, graph: Graph, shape: Sequence[int], calibration: Sequence[np.ndarray] = ()
) -> Iterator[Export]:
    """Trace `graph` once, and give a function from a scheme's name to the file's content.

    The batch size is fixed at 1, since an open one splits the graph that XNNPACK runs.
    """
    spec = tf.TensorSpec([1, *shape], tf.float32, "input")
    traced = tf.function(graph, autograph=False).get_concrete_function(spec)
    frozen, names = convert_variables_to_constants_v2(traced), sorted(traced.structured_outputs)
    module = tf.Module()
    module.serve = tf.function(
        lambda x: dict(zip(names, frozen(x), strict=True)), input_signature=[spec], autograph=False
    )
    with TemporaryDirectory() as folder:
        with _quiet():
            # The gradients of some activations, such as EfficientNet's, cannot be saved.
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(module, folder, module.serve, options)
        yield lambda scheme: _convert(name, folder, scheme, calibration)


@contextmanager
def _quiet() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with (
            native_logs_hidden(),
            redirect_stdout(io.StringIO()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _convert(name: str, folder: str, scheme: str, calibration: Sequence[np.ndarray]) -> bytes:
    converter = tf.lite.TFLiteConverter.from_saved_model(folder)
    # Per-channel dense layers need FULLY_CONNECTED version 12, which tflite-runtime 2.14 lacks.
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    if scheme != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if scheme == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if scheme == "int8":
        converter.representative_dataset = lambda: (
            [sample[None].astype(np.float32)] for sample in calibration
        )
    try:
        with _quiet():
            return bytes(converter.convert())
    except ConverterError as error:
        operators = sorted(set(re.findall(r"'tf\.(\w+)' op is neither", str(error))))
        cause = f"uses {', '.join(operators)}, which TFLite lacks" if operators else "is refused"
        raise ConversionError(f"{name} {cause}: rebuild it from standard layers.") from error
