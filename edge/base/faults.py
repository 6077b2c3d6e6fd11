"""What can be wrong with a frame, as codes.

Only the codes are stored and compared. Their sentences may be reworded or translated freely.
"""

from enum import StrEnum

from edge.base.i18n import N_

# Bethesda's limit for a specimen, which is applied to each field too.
MAX_OBSCURED_SHARE = 0.75


class FrameFault(StrEnum):
    """Why a frame was not screened, or for the last two, why its cells are in doubt."""

    DARK = "dark"
    TOO_BRIGHT = "too-bright"
    BLANK = "blank"
    BLURRED = "blurred"
    OBSCURED = "obscured"
    NOT_A_SMEAR = "not-a-smear"
    TOO_SMALL = "too-small"
    ALREADY_SEEN = "already-seen"
    NOTHING_MORE = "nothing-more"
    UNREADABLE = "unreadable"
    WRONG_SCALE = "wrong-scale"
    COLOURS_SWAPPED = "colours-swapped"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


class Oddity(StrEnum):
    """A way of being unlike the training data. A slide is named for the first that holds."""

    CELLS_TOO_SMALL = "cells-too-small"
    CELLS_TOO_LARGE = "cells-too-large"
    COLOURS_SWAPPED = "colours-swapped"
    PALE = "pale"
    DEEP = "deep"
    OFF_COLOUR = "off-colour"
    UNUSUAL_CELLS = "unusual-cells"

    @property
    def sentence(self) -> str:
        return _SENTENCES[self]


_ADVICE = {
    FrameFault.DARK: N_(
        "Too dark: switch the lamp on or turn it up, and check that the light path is open."
    ),
    FrameFault.TOO_BRIGHT: N_(
        "Brighter than at calibration: turn the lamp down, or calibrate again."
    ),
    FrameFault.BLANK: N_("Nothing in view: move onto the smear, or focus if it is there."),
    FrameFault.BLURRED: N_("Blurred: hold the stage still and turn the fine focus."),
    FrameFault.OBSCURED: N_(
        "Over three quarters of this field is obscured: move to a clearer one."
    ),
    FrameFault.NOT_A_SMEAR: N_(
        "This does not look like a stained smear: check the slide and the camera."
    ),
    FrameFault.TOO_SMALL: N_(
        "This picture is smaller than a cell: check its scale, or capture a whole field."
    ),
    FrameFault.ALREADY_SEEN: N_("This field has been screened already: move on to a new one."),
    FrameFault.NOTHING_MORE: N_(
        "The file has been read to its end. The rest of it is bare glass, or shows nothing new."
    ),
    FrameFault.UNREADABLE: N_("This picture cannot be read: capture or copy it again."),
    FrameFault.WRONG_SCALE: N_(
        "Cells are the wrong size here: check the objective, then capture this field again."
    ),
    FrameFault.COLOURS_SWAPPED: N_(
        "Red and blue look swapped: check the camera's colour settings, or how the file was saved."
    ),
}

_SENTENCES = {
    Oddity.CELLS_TOO_SMALL: N_(
        "Cells look too small for the scale given: check the objective and the scale."
    ),
    Oddity.CELLS_TOO_LARGE: N_(
        "Cells look too large for the scale given: check the objective and the scale."
    ),
    Oddity.COLOURS_SWAPPED: N_(
        "The colours red and blue look swapped in some fields, which hides abnormal cells."
    ),
    Oddity.PALE: N_("The stain is much paler than in the training data, or the picture is hazy."),
    Oddity.DEEP: N_(
        "The stain is much deeper than in the training data, or the smear is very thick."
    ),
    Oddity.OFF_COLOUR: N_(
        "The nuclei's colour is unlike the training data's: check the stain and camera."
    ),
    Oddity.UNUSUAL_CELLS: N_(
        "Most of the cells that the models judged resemble none that they were trained on."
    ),
}
