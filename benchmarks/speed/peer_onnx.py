"""A member under ONNX Runtime."""

import logging
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import click
import numpy as np

from edge.bundle.interpreter import native_logs_hidden
from edge.imaging.pixels import Pixels

PACKAGES = ("onnxruntime", "tf2onnx")
Network = Callable[[Pixels], list[np.ndarray]]


def _convert(tflite: Path) -> None:
    """By its command line, which also runs its optimizers."""
    unfinished = tflite.with_suffix(".partial")
    sys.argv[1:] = ["--opset", "17", "--tflite", str(tflite), "--output", str(unfinished)]
    with native_logs_hidden():
        import_module("tf2onnx.convert").main()
    unfinished.rename(tflite.with_suffix(".onnx"))


def prepare(files: Sequence[Path]) -> None:
    """Put an ONNX file beside each TFLite file, in a process that takes TensorFlow away with it."""
    if missing := [file for file in files if not file.with_suffix(".onnx").exists()]:
        click.echo("Converting the members to ONNX.", err=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            list(process.map(_convert, missing))


def _session(content: bytes, threads: int) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    (name,) = (given.name for given in session.get_inputs())
    return lambda cell: [out[0] for out in session.run(None, {name: cell[None].astype(np.float32)})]


def _int8(float32: Path, cells: Sequence[Pixels]) -> bytes:
    """By ONNX Runtime's own quantizer, with the unsigned activations that its kernels prefer."""
    from onnxruntime.quantization import QuantType, quantize_static

    (given,) = import_module("onnx").load(float32).graph.input
    feeds = ({given.name: cell[None].astype(np.float32)} for cell in cells)
    reader = SimpleNamespace(get_next=lambda: next(feeds, None))
    with TemporaryDirectory() as folder:
        int8 = Path(folder, "int8.onnx")
        logging.disable(logging.WARNING)
        try:
            quantize_static(
                float32, int8, reader, per_channel=True, activation_type=QuantType.QUInt8
            )
        finally:
            logging.disable(logging.NOTSET)
        return int8.read_bytes()


def forms(
    bundled: Path, float32: Path, cells: Sequence[Pixels]
) -> dict[str, Callable[[int], Network]]:
    """Each loads the member for a number of threads. `prepare` was given the two TFLite files."""
    contents = {
        "as bundled": bundled.with_suffix(".onnx").read_bytes(),
        "float32": float32.with_suffix(".onnx").read_bytes(),
        "int8": _int8(float32.with_suffix(".onnx"), cells),
    }
    return {form: partial(_session, content) for form, content in contents.items()}
