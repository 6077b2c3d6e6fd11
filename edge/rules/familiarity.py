"""Telling material that is unlike the training data, on which the models may be wrong."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from edge.base.faults import Oddity
from edge.imaging.stain import Stain

ZOOM, DEPTH, PURPLE, WARMTH = "zoom", "depth", "purple", "warmth"
# For summing over a slide: a field's `Size.weight`, and its `Size.doublings` times that.
SIZE_WEIGHT, WEIGHTED_SIZE = "size-weight", "weighted-size"
# For following drift: a field's sharpness, and 1 for each field whose traits were stored.
FOCUS, MEASURED = "focus", "measured"

# In doublings. The shipped finder's familiar range ends here, and a less sure finder's further out.
ZOOM_TOLERANCE = 0.55
# The finder's evidence for a size, in about the number of cells, at which it counts by half.
HALF_EVIDENCE = 4
# Both networks understate: a field of half or double the size reads about -0.6 or 0.55, and one of
# the right size within 0.3 of nought. Lesions read large, so a large field is looked at again at
# half the size, and the two readings must add up to `TWICE_TOO_LARGE`.
FIELD_TOO_SMALL, FIELD_LOOKS_LARGE, TWICE_TOO_LARGE = -0.4, 0.32, 0.4
# With less evidence, a few large nuclei are all that a field shows.
MIN_EVIDENCE_OF_LARGE = 20
# For a slide's mean, which must pass these by `FIELD_SPREAD` over the root of its number of fields.
SLIDE_TOO_SMALL, SLIDE_TOO_LARGE, FIELD_SPREAD = -0.21, 0.32, 0.2
MIN_FIELDS = 3
# The logit. The real fields of four laboratories stay under -0.8.
COLOURS_SWAPPED_ABOVE = 0.5

# For a trait that is too low, and too high.
_ODDITIES = {
    ZOOM: (Oddity.CELLS_TOO_SMALL, Oddity.CELLS_TOO_LARGE),
    DEPTH: (Oddity.PALE, Oddity.DEEP),
    PURPLE: (Oddity.OFF_COLOUR, Oddity.OFF_COLOUR),
    WARMTH: (Oddity.OFF_COLOUR, Oddity.OFF_COLOUR),
}


@dataclass(frozen=True)
class Range:
    low: float
    high: float


@dataclass(frozen=True)
class Size:
    """By how many doublings a field's contents look too large, and the evidence for that."""

    doublings: float
    weight: float

    @property
    def traits(self) -> dict[str, float]:
        return {SIZE_WEIGHT: self.weight, WEIGHTED_SIZE: self.weight * self.doublings}


def size_of(
    zoom: float, evidence: float, second_opinion: float, familiar: Mapping[str, Range]
) -> Size:
    """From the finder's `zoom`, and a `second_opinion` that can no more than double it.

    So a bundle that was made for other cells, or whose finder cannot tell sizes, is not overruled.
    """
    if ZOOM not in familiar:
        return Size(0, 0)
    reach = familiar[ZOOM].high if zoom > 0 else -familiar[ZOOM].low
    zoom *= ZOOM_TOLERANCE / max(reach, ZOOM_TOLERANCE)
    mean = min(max((zoom + second_opinion) / 2, -2 * abs(zoom)), 2 * abs(zoom))
    return Size(mean * evidence / (evidence + HALF_EVIDENCE), evidence)


def wrong_scale(size: Size, size_when_halved: Callable[[], Size]) -> Oddity | None:
    """Whether one field is clearly at another magnification."""
    if size.doublings < FIELD_TOO_SMALL:
        return Oddity.CELLS_TOO_SMALL
    looks_large = size.doublings > FIELD_LOOKS_LARGE and size.weight >= MIN_EVIDENCE_OF_LARGE
    if looks_large and size.doublings + size_when_halved().doublings > TWICE_TOO_LARGE:
        return Oddity.CELLS_TOO_LARGE
    return None


def traits_of(stain: Stain, zoom: float) -> dict[str, float]:
    """A frame's traits. `zoom` is the number of doublings by which things look too large."""
    red, green, blue = stain.density.tolist()
    depth = max((red + green + blue) / 3, 0.01)
    purple, warmth = (green - (red + blue) / 2) / depth, (blue - red) / depth
    return {ZOOM: zoom, DEPTH: depth, PURPLE: purple, WARMTH: warmth}


def oddities(traits: Mapping[str, float], familiar: Mapping[str, Range]) -> tuple[Oddity, ...]:
    """Each way in which a frame lies outside the `familiar` ranges."""
    found = (
        _ODDITIES[name][value > familiar[name].high]
        for name, value in traits.items()
        if name in familiar and not familiar[name].low <= value <= familiar[name].high
    )
    return tuple(dict.fromkeys(found))


def slide_oddity(traits: Mapping[str, float], fields: int) -> Oddity | None:
    """A wrong scale too slight to show in one field, from the sums of so many fields' `traits`."""
    if fields < MIN_FIELDS or not traits.get(SIZE_WEIGHT):
        return None
    size, doubt = traits[WEIGHTED_SIZE] / traits[SIZE_WEIGHT], FIELD_SPREAD / math.sqrt(fields)
    if size < SLIDE_TOO_SMALL - doubt:
        return Oddity.CELLS_TOO_SMALL
    return Oddity.CELLS_TOO_LARGE if size > SLIDE_TOO_LARGE + doubt else None
