"""Clearing plainly normal cells on the finder's word, so that the members are spared them."""

import zlib
from dataclasses import dataclass

import numpy as np

from edge.imaging.pixels import Pixels
from edge.rules.fusion import sigmoid

# One in so many cleared cells meets the members anyway, so that a rig measures what triage misses.
AUDIT_ONE_IN = 32


@dataclass(frozen=True)
class Triage:
    """`slope` and `offset` calibrate the finder's logit. Under `clear_below` a cell is cleared."""

    slope: float
    offset: float
    clear_below: float
    normal_class: str

    def __post_init__(self) -> None:
        if not (self.slope > 0 and 0 <= self.clear_below < 1):
            raise ValueError("a setting of triage is out of range")

    def scores(self, logits: np.ndarray) -> np.ndarray:
        """The chance that each cell is abnormal."""
        return sigmoid(self.slope * logits.astype(float) + self.offset)


def is_audited(crop: Pixels) -> bool:
    """By the pixels alone, so that runs repeat."""
    return zlib.crc32(crop.tobytes()) % AUDIT_ONE_IN == 0
