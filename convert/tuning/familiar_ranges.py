"""The ranges of stain and cell size outside which the rig calls a frame unfamiliar."""

from collections.abc import Sequence

import numpy as np

from convert.training.augment import restain
from convert.tuning.accepted_fields import LocatedField
from edge.imaging.stain import measure_stain, normalized
from edge.rules.familiarity import ZOOM, Range, traits_of

FAMILIAR_FIELDS = 100
RESTAININGS = 8
FAMILIAR_SHARES = (0.005, 0.995)
# In doublings. Members are trained on scales within a quarter of the true one, which is 0.32.
LEAST_ZOOM_TOLERANCE = 0.55


def familiar_ranges(fields: Sequence[LocatedField]) -> dict[str, Range]:
    """The models learnt from restained fields too. With no fields, only the scale is checked."""
    rng, traits = np.random.default_rng(0), []
    for located in fields:
        stain, zoom = located.detections.stain, located.detections.traits[ZOOM]
        sample = normalized(located.field.read()[::8, ::8], stain)
        restained = [measure_stain(restain(sample, rng)) for _ in range(RESTAININGS)]
        traits += [traits_of(each, zoom) for each in (stain, *restained)]
    ranges = {
        name: Range(*np.quantile([t[name] for t in traits], FAMILIAR_SHARES).round(3).tolist())
        for name in (traits[0] if traits else ())
    }
    seen = ranges.get(ZOOM, Range(0, 0))
    return ranges | {
        ZOOM: Range(min(seen.low, -LEAST_ZOOM_TOLERANCE), max(seen.high, LEAST_ZOOM_TOLERANCE))
    }
