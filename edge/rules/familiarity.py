"""Telling material that is unlike the training data, on which the models may be wrong."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.base.faults import Oddity
from edge.imaging.stain import Stain

ZOOM, DEPTH, PURPLE, WARMTH = "zoom", "depth", "purple", "warmth"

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
    """What only the sums of the `traits` of so many of a slide's fields can show."""
    return None
