"""A finder's heat maps of labelled fields, from which nuclei can be picked at any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from convert.data.datasets import Field
from convert.data.matching import f1, match
from edge.imaging.scaling import rescale
from edge.screening.finder import heat_of, nuclei_in
from edge.screening.tiling import Network, maps_of


@dataclass(frozen=True, eq=False)
class HeatMap:
    """`factor` takes the field, of `shape`, to the finder's scale."""

    field: Field
    heat: np.ndarray
    factor: float
    shape: tuple[int, ...]

    def nuclei(self, abnormal_weight: float, threshold: float) -> np.ndarray:
        """The x, y of each, (n, 2), in the field's own pixels."""
        return nuclei_in(self.heat, abnormal_weight, threshold, self.factor, self.shape)


def heat_maps(
    finder: Network, tile_shape: tuple[int, ...], finder_um_per_px: float, fields: Sequence[Field]
) -> list[HeatMap]:
    def heat_map(field: Field) -> HeatMap:
        pixels, factor = field.read_normalized(), field.um_per_px / finder_um_per_px
        heat = heat_of(maps_of(finder, tile_shape, rescale(pixels, factor)))
        return HeatMap(field, heat, factor, pixels.shape)

    return [heat_map(field) for field in fields]


def hits_and_f1(
    maps: Sequence[HeatMap], wanted: Sequence[np.ndarray], abnormal_weight: float, threshold: float
) -> tuple[np.ndarray, float]:
    """Which of each field's `wanted` nuclei are found with these settings, and the F1."""
    found = [each.nuclei(abnormal_weight, threshold) for each in maps]
    hits = np.concatenate(
        [
            match(nuclei, picks, each.field.um_per_px) >= 0
            for each, nuclei, picks in zip(maps, wanted, found, strict=True)
        ]
    )
    return hits, f1(int(hits.sum()), len(hits), sum(map(len, found)))
