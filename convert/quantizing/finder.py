"""Choosing the finder's threshold on validation fields, and quantizing it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from convert.data.datasets import Field, spread
from convert.data.matching import f1, match, positions
from convert.networks.finder import TILE_SHAPE
from convert.networks.model_set import Finder
from convert.quantizing.quantize import Quantized, quantize
from convert.quantizing.trials import Check
from convert.training.run_folder import FINDER
from edge.bundle.manifest import FinderSpec
from edge.imaging.crops import window
from edge.imaging.scaling import rescale
from edge.screening.finder import Network, heat_of, maps_of, nuclei_in

CALIBRATION_TILES = 20
TUNING_FIELDS = 60
# A missed cell can never be flagged, but a false one counts toward adequacy. So the setting is the
# best F1 that finds this share of the abnormal nuclei, a point short of it weighing three of F1.
WANTED_ABNORMAL_RECALL = 0.94
SHORTFALL_WEIGHT = 3.0
THRESHOLDS = np.arange(0.15, 0.9, 0.025).round(3).tolist()
ABNORMAL_WEIGHTS = (0.0, 0.5, 1.0, 2.0)
# F1 of the quantized finder's nuclei against the original's. Faint ones flicker at the threshold.
MIN_AGREEMENT = 0.96


@dataclass(frozen=True)
class _Fields:
    fields: Sequence[Field]
    um_per_px: float
    factor: float

    def heat(self, network: Network) -> list[tuple[np.ndarray, tuple[int, ...]]]:
        return [
            (heat_of(maps_of(network, TILE_SHAPE, rescale(pixels, self.factor))), pixels.shape)
            for pixels in (field.read_normalized() for field in self.fields)
        ]

    def found(
        self, heat: list[tuple[np.ndarray, tuple[int, ...]]], weight: float, threshold: float
    ) -> list[np.ndarray]:
        return [nuclei_in(maps, weight, threshold, self.factor, shape) for maps, shape in heat]

    def paired(self, wanted: list[np.ndarray], found: list[np.ndarray]) -> tuple[np.ndarray, float]:
        """Which of the wanted nuclei were found, and the F1."""
        pairs = zip(wanted, found, strict=True)
        hits = np.concatenate([match(*pair, self.um_per_px) >= 0 for pair in pairs])
        return hits, f1(int(hits.sum()), len(hits), sum(map(len, found)))


def export_finder(
    finder: Finder,
    training: Sequence[Field],
    validation: Sequence[Field],
    abnormal: Collection[str],
    um_per_px: float,
) -> tuple[FinderSpec, Quantized]:
    fields = _Fields(spread(validation, TUNING_FIELDS), um_per_px, um_per_px / finder.um_per_px)
    heat = fields.heat(finder.network())
    labelled = [positions(field.nuclei) for field in fields.fields]
    is_abnormal = np.array([n.label in abnormal for field in fields.fields for n in field.nuclei])

    def merit(setting: tuple[float, float]) -> float:
        hits, score = fields.paired(labelled, fields.found(heat, *setting))
        found = hits[is_abnormal].mean() if is_abnormal.any() else 1
        return float(score - SHORTFALL_WEIGHT * max(0, WANTED_ABNORMAL_RECALL - found))

    weight, threshold = max(product(ABNORMAL_WEIGHTS, THRESHOLDS), key=merit)
    original = fields.found(heat, weight, threshold)

    def check(model: Network) -> Check:
        _, same = fields.paired(original, fields.found(fields.heat(model), weight, threshold))
        finding = f"it finds the same nuclei with F1 {same:.3f} ({MIN_AGREEMENT} needed)"
        return Check(round(same, 4), same >= MIN_AGREEMENT, finding)

    tiles = [
        window(rescale(field.read_normalized(), fields.factor), 0, 0, TILE_SHAPE[1], TILE_SHAPE[0])
        for field in spread(training, CALIBRATION_TILES)
    ]
    quantized = quantize(finder.model, tiles, check)
    spec = FinderSpec(
        f"{FINDER}.tflite", quantized.scheme, finder.um_per_px, threshold, weight, normalized=True
    )
    return spec, quantized
