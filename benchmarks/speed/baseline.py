"""The three networks of Manna et al. (2021), as anyone would convert them to TFLite.

Their weights are random, which does not change their speed.
"""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import click
import numpy as np

from convert.training.recipes import RECIPES
from edge.base.durable import write_atomically
from edge.bundle.interpreter import TfliteModel

PAPER = RECIPES["paper"]
SCHEMES = ("float32", "int8")
CLASSES = 6
CALIBRATION_CELLS = 4


def seconds_per_cell(
    networks: Sequence[Callable[[np.ndarray], object]], cells: Sequence[np.ndarray]
) -> float:
    """Each network goes through all the cells while its weights are in the cache, as ours do."""
    seconds = 0.0
    for network in networks:
        network(cells[0])
        start = time.perf_counter()
        for cell in cells:
            network(cell)
        seconds += time.perf_counter() - start
    return seconds / len(cells)


def _file(cache: Path, name: str, scheme: str) -> Path:
    return cache / f"{name}-{scheme}.tflite"


def _convert(cache: Path, name: str, cells: Sequence[np.ndarray]) -> None:
    from convert.cli.options import import_tensorflow

    import_tensorflow()
    import keras

    from convert.networks.backbones import BACKBONES
    from convert.networks.tflite import exporter
    from convert.training.learners.paper_head import WIDTHS

    shape, widths = (PAPER.input_px, PAPER.input_px, 3), WIDTHS[PAPER.backbones.index(name)]
    construct = getattr(keras.applications, BACKBONES[name].constructor)  # type: ignore[union-attr]
    head = [keras.layers.Dense(width, "relu") for width in widths] + [keras.layers.Dense(CLASSES)]
    base = construct(include_top=False, weights=None, input_shape=shape)
    model = keras.Sequential([base, keras.layers.Flatten(), *head])
    with exporter(name, lambda x: {"logits": model(x, training=False)}, shape, cells) as export:
        for scheme in SCHEMES:
            write_atomically(_file(cache, name, scheme), export(scheme))


def prepare(cache: Path, cells: Sequence[np.ndarray]) -> None:
    """Convert those that the cache lacks, each in a process that takes TensorFlow away with it."""
    for name in PAPER.backbones:
        if not all(_file(cache, name, scheme).exists() for scheme in SCHEMES):
            click.echo(f"Converting {name}.", err=True)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(_convert, cache, name, cells[:CALIBRATION_CELLS]).result()


def time_baseline(cache: Path, scheme: str, threads: int, cells: Sequence[np.ndarray]) -> float:
    files = [_file(cache, name, scheme) for name in PAPER.backbones]
    return seconds_per_cell([TfliteModel(file.read_bytes(), threads) for file in files], cells)
