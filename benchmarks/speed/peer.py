"""The bundle's members under ONNX Runtime, the runtime that a user might pick instead."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np

from benchmarks.speed.baseline import seconds_per_cell
from edge.bundle.files import Bundle
from edge.bundle.interpreter import TfliteModel, native_logs_hidden
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import resize

# The graph as it is, and with its weights made float. The peer is credited with the faster.
FORMS = {"as-quantized": (), "dequantized": ("--dequantize",)}
ROUNDS = 3


def _file(cache: Path, bundle: Bundle, member: str, form: str) -> Path:
    return cache / f"{bundle.manifest.checksums[member][:16]}-{form}.onnx"


def _convert(content: bytes, onnx: Path, options: Sequence[str]) -> None:
    """By its command line, since tf2onnx's functions have no `--dequantize`."""
    tflite, partial = onnx.with_suffix(".tflite"), onnx.with_suffix(".partial")
    tflite.write_bytes(content)
    sys.argv[1:] = ["--opset", "17", "--tflite", str(tflite), "--output", str(partial), *options]
    with native_logs_hidden():
        import_module("tf2onnx.convert").main()
    tflite.unlink()
    partial.rename(onnx)


def prepare(cache: Path, bundle: Bundle) -> None:
    """Convert those that the cache lacks, in a process that takes TensorFlow away with it."""
    missing = [
        (bundle.files[spec.file], onnx, options)
        for spec in bundle.manifest.members
        for form, options in FORMS.items()
        if not (onnx := _file(cache, bundle, spec.file, form)).exists()
    ]
    if missing:
        click.echo("Converting the members to ONNX.", err=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            for job in missing:
                process.submit(_convert, *job).result()


def _session(file: Path, threads: int) -> Callable[[np.ndarray], list[np.ndarray]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    (given,) = session.get_inputs()
    dtype = np.uint8 if "uint8" in given.type else np.float32
    return lambda cell: list(session.run(None, {given.name: cell[None].astype(dtype)}))


def rows(cache: Path, bundle: Bundle, crops: Sequence[Pixels], threads: int) -> Iterator[list[str]]:
    """For each member: its time, the peer's, their ratio, and how far apart their logits are."""
    for spec in bundle.manifest.members:
        model = TfliteModel(bundle.files[spec.file], threads)
        cells = [resize(crop, *model.input_shape[1::-1]) for crop in crops]
        ours = min(seconds_per_cell([model], cells) for _ in range(ROUNDS))
        peers = {}
        for form in FORMS:
            session = _session(_file(cache, bundle, spec.file, form), threads)
            seconds = min(seconds_per_cell([session], cells) for _ in range(ROUNDS))
            peers[seconds] = form, [_logits_gap(model(cell), session(cell)) for cell in cells]
        form, gaps = peers[min(peers)]
        figures = (ours * 1e3, min(peers) * 1e3, min(peers) / ours, np.mean(gaps))
        yield [spec.name, str(threads), *(f"{figure:.2f}" for figure in figures), form]


def _logits_gap(ours: dict[str, np.ndarray], theirs: Sequence[np.ndarray]) -> float:
    """The converter drops the outputs' names, so the logits are known by their shape."""
    logits = ours["logits"]
    return min(float(abs(out[0] - logits).max()) for out in theirs if out[0].shape == logits.shape)
