"""Telling material that is unlike the training data, on which the models may be wrong."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.i18n import N_
from edge.stain import Stain

ZOOM, DEPTH, PURPLE, WARMTH = "zoom", "depth", "purple", "warmth"

TOO_LARGE = N_("Cells look too large for the scale given: check the objective and the scale.")
TOO_SMALL = N_("Cells look too small for the scale given: check the objective and the scale.")
PALE = N_("The stain is much paler than in the training data, or the picture is hazy.")
DEEP = N_("The stain is much deeper than in the training data, or the smear is very thick.")
OFF_COLOUR = N_("The nuclei's colour is unlike the training data's: check the stain and camera.")
ODD_CELLS = N_("Most of the cells that the models judged resemble none that they were trained on.")
# For a trait that is too low, and too high. The first that holds is the reason given.
REASONS = {
    ZOOM: (TOO_SMALL, TOO_LARGE),
    DEPTH: (PALE, DEEP),
    PURPLE: (OFF_COLOUR, OFF_COLOUR),
    WARMTH: (OFF_COLOUR, OFF_COLOUR),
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


def oddities(traits: Mapping[str, float], familiar: Mapping[str, Range]) -> tuple[str, ...]:
    """Each way in which a frame lies outside the `familiar` ranges."""
    found = (
        REASONS[name][value > familiar[name].high]
        for name, value in traits.items()
        if name in familiar and not familiar[name].low <= value <= familiar[name].high
    )
    return tuple(dict.fromkeys(found))
