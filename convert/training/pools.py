"""Crops that nobody gave a class, in pools, and what a member is taught of each pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from edge.imaging.pixels import Pixels

# In the debris column of a truth, where nothing is taught.
UNKNOWN = -1.0
# Of what is picked as high-grade on a high-grade slide, so much is taken to be something else.
DOUBT = 0.2


class Lesson(Enum):
    NORMAL_CELL = auto()
    HARMLESS = auto()  # A normal cell or debris.
    DEBRIS = auto()
    UNDER_A_CLUMP = auto()  # Debris, once a clump has been drawn on it.
    HIGH_GRADE = auto()


@dataclass(frozen=True)
class Pool:
    """An epoch has `share` of these crops for each labelled cell.

    Some are `only_for_sifting`: for the member that runs first, and drops debris.
    """

    crops: Sequence[Pixels]
    lesson: Lesson
    share: float
    only_for_sifting: bool = False


def truth_of(lesson: Lesson, classes: Sequence[str], is_abnormal: Sequence[bool]) -> np.ndarray:
    """A chance for each class, and then whether it is debris."""
    abnormal = np.array(is_abnormal)
    chances = ~abnormal / (~abnormal).sum()
    if lesson is Lesson.HIGH_GRADE:
        grave = np.isin(classes, ["HSIL"]) if "HSIL" in classes else abnormal
        chances = DOUBT * chances + (1 - DOUBT) * grave / grave.sum()
    debris = {Lesson.DEBRIS: 1, Lesson.UNDER_A_CLUMP: 1, Lesson.HARMLESS: UNKNOWN}.get(lesson, 0)
    return np.append(chances, debris).astype(np.float32)
