"""Choosing the fastest quantization of a model that still behaves as the original does."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from convert.networks.float_model import FloatModel
from convert.networks.tflite import Export, exporter
from convert.quantizing.corrected import corrected_int8
from convert.quantizing.trials import Check, SchemeTrial
from edge.base.errors import ConversionError
from edge.bundle.interpreter import TfliteModel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Quantized:
    """The last of the `trials` is the one that passed."""

    content: bytes
    model: TfliteModel
    trials: tuple[SchemeTrial, ...]

    @property
    def scheme(self) -> str:
        return self.trials[-1].scheme


def latency_ms(model: TfliteModel, sample: np.ndarray) -> float:
    """The best of a few runs, on one thread."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        model(sample)
        times.append(time.perf_counter() - start)
    return round(1000 * min(times), 2)


def _candidates(export: Export, calibration: Sequence[np.ndarray]) -> Iterator[tuple[str, bytes]]:
    """Fastest first. By the graphs, since the workstation's timings are not the rig's."""
    yield "int8", export("int8")
    yield "int8-corrected", corrected_int8(export("float32"), calibration)
    ranged, halved = export("dynamic-range"), export("float16")
    # XNNPACK has no depthwise convolution for it, and those then cost more than the rest saves.
    if TfliteModel(ranged).xnnpack_share() >= TfliteModel(halved).xnnpack_share():
        yield "dynamic-range", ranged
    yield "float16", halved


def quantize(
    model: FloatModel,
    calibration: Sequence[np.ndarray],
    check: Callable[[TfliteModel], Check],
) -> Quantized:
    """The converter says nothing when it ruins a model, so only `check` can accept a scheme."""
    name, trials = model.name, []
    with exporter(name, model.graph, model.shape, calibration) as export:
        for scheme, content in _candidates(export, calibration):
            candidate = TfliteModel(content)
            result = check(candidate)
            size_mb = round(len(content) / 1e6, 2)
            trials.append(
                SchemeTrial(scheme, result, size_mb, latency_ms(candidate, calibration[0]))
            )
            verdict = "passes" if result.passed else "fails"
            log.info("%s as %s %s: %s.", name, scheme, verdict, result.finding)
            if result.passed:
                return Quantized(content, candidate, tuple(trials))
    findings = "; ".join(f"as {trial.scheme} {trial.check.finding}" for trial in trials)
    raise ConversionError(
        f"No bundle was written, because no quantized {name} behaves as the original: {findings}."
    )
