"""Choosing the fastest quantization of a model that still behaves as the original does."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from convert.networks.float_model import FloatModel
from convert.networks.tflite import Export, exporter
from convert.quantizing.corrected import corrected_int8
from convert.quantizing.trials import Check, SchemeTrial
from edge.base.errors import ConversionError
from edge.bundle.interpreter import TfliteModel

log = logging.getLogger(__name__)

# Fastest first. By the graphs, since the workstation's timings are not the rig's.
SCHEMES = INT8, CORRECTED, RANGED, HALVED = "int8", "int8-corrected", "dynamic-range", "float16"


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


def _candidates(
    export: Export, calibration: Sequence[np.ndarray], schemes: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    convert = cache(export)
    for scheme in schemes:
        if scheme == CORRECTED:
            yield scheme, corrected_int8(convert("float32"), calibration)
        # XNNPACK has no depthwise convolution for it, and those then cost more than the rest saves.
        elif scheme != RANGED or _share(convert(RANGED)) >= _share(convert(HALVED)):
            yield scheme, convert(scheme)


def _share(content: bytes) -> float:
    return TfliteModel(content).xnnpack_share()


def quantize(
    model: FloatModel,
    calibration: Sequence[np.ndarray],
    check: Callable[[TfliteModel], Check],
    schemes: Sequence[str] = SCHEMES,
) -> Quantized:
    """The converter says nothing when it ruins a model, so only `check` can accept a scheme."""
    name, trials = model.name, []
    with exporter(name, model.graph, model.shape, calibration) as export:
        for scheme, content in _candidates(export, calibration, schemes):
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
