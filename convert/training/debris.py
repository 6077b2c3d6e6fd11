"""What the members are shown besides labelled cells, so that they neither flag nor count debris.

A place with no label may be a real cell, and small high-grade cells resemble leukocytes. So no
place within `NEAR_A_PICK_UM` of a nucleus that the finder picks is called debris, and a pick is
called normal only in a field whose every label is.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from convert.data.datasets import Field
from convert.data.matching import positions
from convert.networks.finder import TILE_SHAPE
from convert.training.pools import Lesson, Pool
from convert.training.spots import LARGE_UM, SMALL_UM, clear_of, unlabelled_spots
from edge.imaging.crops import crop_nucleus
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import rescale
from edge.screening.finder import heat_of, nuclei_in
from edge.screening.tiling import Network, maps_of

# Of nucleus heat. It is well under the threshold at which the default finder counts a cell.
MAY_BE_A_NUCLEUS = 0.35
NEAR_A_PICK_UM = 4.0
MOST_EACH = 40
PLACES_EACH = 15
# The grey level under which a place is more than bare glass.
STAINED_BELOW = 200


@dataclass(frozen=True)
class UnlabelledCrops:
    """Crops of `small` and `large` dark spots, of other stained `places`, and of `normal` picks."""

    small: list[Pixels] = field(default_factory=list)
    large: list[Pixels] = field(default_factory=list)
    places: list[Pixels] = field(default_factory=list)
    normal: list[Pixels] = field(default_factory=list)

    @property
    def pools(self) -> list[Pool]:
        return [
            Pool(self.small, Lesson.DEBRIS, 0.09),
            Pool(self.large, Lesson.DEBRIS, 0.08),
            Pool(self.places, Lesson.DEBRIS, 0.05),
            Pool(self.places, Lesson.UNDER_A_CLUMP, 0.06),
            Pool(self.normal, Lesson.NORMAL_CELL, 0.02),
        ]


def mine_unlabelled(
    finder: Network,
    fields: Sequence[Field],
    abnormal: Collection[str],
    crop_um: float,
    finder_um_per_px: float,
) -> UnlabelledCrops:
    mined, rng = UnlabelledCrops(), np.random.default_rng(0)
    for labelled in fields:
        um_per_px, factor = labelled.um_per_px, labelled.um_per_px / finder_um_per_px
        pixels, nuclei = labelled.read_normalized(), positions(labelled.nuclei) * factor
        scaled = rescale(pixels, factor)
        heat = heat_of(maps_of(finder, TILE_SHAPE, scaled))
        picks = nuclei_in(heat, 0, MAY_BE_A_NUCLEUS, 1, scaled.shape)
        places = rng.integers(scaled.shape[1::-1], size=(MOST_EACH, 2))
        places = places[scaled[places[:, 1], places[:, 0]].mean(axis=1) < STAINED_BELOW]
        candidates = (
            (mined.small, unlabelled_spots(scaled, nuclei, finder_um_per_px, SMALL_UM)),
            (mined.large, unlabelled_spots(scaled, nuclei, finder_um_per_px, LARGE_UM)),
            (mined.places, places[:PLACES_EACH]),
            (mined.normal, picks if labelled.is_normal(abnormal) else picks[:0]),
        )
        for pool, points in candidates:
            kept = clear_of(points, nuclei, finder_um_per_px)
            if pool is not mined.normal:
                kept &= (cdist(points, picks) * finder_um_per_px > NEAR_A_PICK_UM).all(axis=1)
            chosen = (rng.permutation(points[kept])[:MOST_EACH] / factor).astype(int).tolist()
            pool += [crop_nucleus(pixels, x, y, crop_um, um_per_px).copy() for x, y in chosen]
    return mined
