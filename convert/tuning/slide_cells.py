"""The cells of diagnosed slides that the FMMN learns, so that it knows their laboratory's look."""

from collections.abc import Sequence

import numpy as np

from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.networks.model_set import Finder, ModelSet
from convert.training.other_fields import mine_partly_labelled
from convert.training.pools import Lesson, truth_of
from edge.imaging.pixels import Pixels


def slide_cells(
    models: ModelSet, slides: Sequence[PartlyLabelledField]
) -> tuple[list[Pixels], list[int]]:
    """Those that the members learnt with a class, and its index. None if they had no slides."""
    finder, crops, labels = models.finder, list[Pixels](), list[int]()
    if not (models.learnt_from_slides and isinstance(finder, Finder) and models.crop_um):
        return crops, labels
    taught = [field for field in slides if field.use is Use.TRAIN]
    is_abnormal = [name in models.abnormal for name in models.classes]
    for pool in mine_partly_labelled(finder.network(), taught, models.crop_um, finder.um_per_px):
        if pool.lesson in (Lesson.NORMAL_CELL, Lesson.HIGH_GRADE):
            chances = truth_of(pool.lesson, models.classes, is_abnormal)[:-1]
            crops += pool.crops
            labels += [int(np.argmax(chances))] * len(pool.crops)
    return crops, labels
