"""The labelled fields that the rig would screen. Only those may shape the finder's settings."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from convert.data.datasets import Field
from convert.data.matching import match, positions
from convert.evaluation.figures import faults_in_words
from edge.screening.preparing import CheckedFrame, checked_frame
from edge.screening.screener import Detections, Screener

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LocatedField:
    """`partners` has, for each labelled nucleus, its index among the detections, or -1."""

    field: Field
    detections: Detections
    partners: np.ndarray


def _checked(fields: Sequence[Field]) -> Iterator[tuple[Field, CheckedFrame]]:
    for field in fields:
        yield field, checked_frame(str(field.path), field.read(), field.um_per_px)


def accepted_fields(fields: Sequence[Field]) -> list[Field]:
    return [field for field, checked in _checked(fields) if not checked.fault]


def locate_in_accepted(screener: Screener, fields: Sequence[Field]) -> list[LocatedField]:
    """One run of the finder over each accepted field, for all the settings to share."""
    located, faults = [], Counter[str]()
    for field, checked in _checked(fields):
        if checked.fault:
            faults[checked.fault] += 1
            continue
        detections = screener.locate(checked.views)
        partners = match(positions(field.nuclei), detections.nuclei, field.um_per_px)
        located.append(LocatedField(field, detections, partners))
    if faults:
        log.warning(
            "The rig would reject %d of the %d fields for tuning (%s), so they are left out.",
            *(faults.total(), len(fields), faults_in_words(faults)),
        )
    return located
