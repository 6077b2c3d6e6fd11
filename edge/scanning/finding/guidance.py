"""What a reviewer who is looking for a cell on the glass is shown and told."""

from dataclasses import dataclass
from enum import Enum

from edge.base.i18n import N_
from edge.imaging.pixels import Pixels


class Step(Enum):
    """Each value is the sentence for it, which may name the `slide`."""

    STARTING = N_("Looking at the slide.")
    NO_CAMERA = N_("The camera is not answering and is being restarted: check its cable.")
    DARK = N_("The view is dark, so the place is not known: switch the lamp on.")
    BARE = N_("Nothing in view, so the place is not known: move onto the smear, and focus.")
    BLURRED = N_("Out of focus, so the place is not known: turn the fine focus.")
    READING = N_("Not recognised yet: the map is still being read. Move slowly over the smear.")
    UNRECOGNISED = N_(
        "Not recognised as slide %(slide)s: check its label and the objective, or move to a part"
        " that was scanned."
    )
    LOST = N_(
        "The place is lost: check that this is still slide %(slide)s, and stop on a part that was"
        " scanned."
    )
    APART = N_(
        "This is the slide, but the map does not join this part to the cell's, so there is no"
        " arrow. Look over the smear for the cell's part."
    )
    LEADING = N_("The cell lies the way of the arrow.")
    UNCONFIRMED = N_(
        "Not confirmed: the map puts the cell in this view, but its own picture does not match."
        " Hold still, and focus."
    )
    HERE = N_("Here it is, in the ring.")
    MEASURING = N_("Measuring the stage against the camera: keep your hands clear.")
    RECOGNISING = N_("Making sure of the slide: keep your hands clear.")
    DRIVING = N_("Driving to the cell: keep your hands clear.")


@dataclass(frozen=True, eq=False)
class Guidance:
    """Of one `picture`, which is `size_um` wide and high. The cell lies `away_um` from its middle,
    as x + iy with y down, if that is known. Only at `Step.HERE` have its pixels shown that. It is
    turned so many `degrees` clockwise from how it was scanned.
    """

    step: Step
    picture: Pixels | None = None
    size_um: complex = 0j
    away_um: complex | None = None
    degrees: float = 0.0
