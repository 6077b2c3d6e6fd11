"""A member under ncnn, the usual choice on a Raspberry Pi."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np

from benchmarks.speed import ncnn_graph
from benchmarks.speed.ncnn_graph import CONVOLUTIONS, INPUT, OUTPUT, Layer
from edge.imaging.pixels import Pixels

PACKAGES = ("ncnn",)
# The options that each precision turns on. ncnn ignores those that the processor cannot serve.
PRECISIONS = {
    "float32": (),
    "float16": ("use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic"),
    "bfloat16": ("use_bf16_packed", "use_bf16_storage"),
}


class Network:
    """Gives the `outputs` blobs for a cell."""

    def __init__(
        self,
        layers: Sequence[Layer],
        threads: int = 1,
        precision: str = "float32",
        winograd: bool = True,
        outputs: Sequence[str] = (OUTPUT,),
    ) -> None:
        self._ncnn: Any = import_module("ncnn")
        self._net, self._outputs = self._ncnn.Net(), outputs
        options = self._net.opt
        options.num_threads, options.use_winograd_convolution = threads, winograd
        # In light mode a blob is freed once it has been read.
        options.lightmode = len(outputs) == 1
        for name, switches in PRECISIONS.items():
            for switch in switches:
                setattr(options, switch, name == precision)
        text, weights = ncnn_graph.files(layers)
        with TemporaryDirectory() as folder:
            Path(folder, "bin").write_bytes(weights)
            if self._net.load_param_mem(text) or self._net.load_model(f"{folder}/bin"):
                raise click.ClickException("ncnn cannot load a member.")

    def __call__(self, cell: Pixels) -> list[np.ndarray]:
        mat, (height, width, _) = self._ncnn.Mat, cell.shape
        extractor = self._net.create_extractor()
        extractor.input(INPUT, mat.from_pixels(cell, mat.PixelType.PIXEL_RGB, width, height))
        results = [extractor.extract(name) for name in self._outputs]
        if any(status for status, _ in results):
            raise click.ClickException("ncnn cannot run a member.")
        return [np.array(blob) for _, blob in results]


def _ranges(layers: Sequence[Layer], cells: Sequence[Pixels]) -> dict[str, float]:
    blobs = sorted({layer.inputs[0] for layer in layers if layer.kind in CONVOLUTIONS})
    network = Network(layers, outputs=blobs)
    largest = np.max([[abs(blob).max() for blob in network(cell)] for cell in cells], axis=0)
    return dict(zip(blobs, np.maximum(largest, 1e-6).tolist(), strict=True))


def forms(float32: Path, cells: Sequence[Pixels]) -> dict[str, Callable[[int], Network]]:
    """Each loads the member for a number of threads.

    Winograd's convolution, which is on by default, can be the slower on inputs so small.
    """
    layers = ncnn_graph.read_layers(float32.read_bytes())
    graphs = {"": layers, "int8 and ": ncnn_graph.quantized(layers, _ranges(layers, cells))}
    return {
        weights + precision + ("" if winograd else ", no Winograd"): partial(
            Network, graphs[weights], precision=precision, winograd=winograd
        )
        for weights, precision, winograd in product(graphs, PRECISIONS, (True, False))
    }
