"""What is kept of a motorised stage between one use and the next."""

from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Protocol

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.capture.stages.stage import Limits, Position


class Kind(StrEnum):
    SANGABOARD = "sangaboard"
    GRBL = "grbl"
    MARLIN = "marlin"

    @property
    def label(self) -> str:
        return {"sangaboard": "Sangaboard", "grbl": "GRBL", "marlin": "Marlin"}[self]

    @property
    def default_limits(self) -> Limits:
        # OpenFlexure travels about 6 mm each way. 11 mm takes in a 20 mm deposit, and stays on a
        # slide's width. 200 µm is under half the working distance of a usual 40x objective.
        across = 5_000 if self is Kind.SANGABOARD else 11_000
        return Limits(across, across, 200)


# From a few fields to more than a slide's length, and from a cell's depth to a 20x's clearance.
ACROSS_UM, FOCUS_UM = (500, 60_000), (20, 2_000)
# From a tenth of OpenFlexure's step to whole steps of a 3D printer's belt.
STEP_UM = (0.005, 200)
BAUD = (1_200, 2_000_000)
# The most that one nudge moves. Before there is a middle, nothing else guards the objective.
NUDGE_UM = Limits(1_000, 1_000, 50)


@dataclass(frozen=True)
class StageSettings:
    """With no `um_per_step`, it is the firmware's or OpenFlexure's. With no `baud`, the usual."""

    kind: Kind
    port: str
    limits: Limits
    um_per_step: Position | None = None
    baud: int | None = None

    def __post_init__(self) -> None:
        if not (self.port.strip() and self.port.isprintable()):
            raise CallError(_("Choose the port that the stage is plugged into."))
        across = _("Give each limit across, from %(least)g to %(most)g mm.")
        _require((self.limits.x, self.limits.y), ACROSS_UM, across, unit=1000)
        focus = _("Give the focus limit, from %(least)g to %(most)g µm.")
        _require((self.limits.z,), FOCUS_UM, focus)
        if self.um_per_step:
            step = _("Give the step of all three axes or of none, from %(least)g to %(most)g µm.")
            _require(astuple(self.um_per_step), STEP_UM, step)
        if self.baud is not None:
            _require((self.baud,), BAUD, _("Give a baud rate from %(least)d to %(most)d, or none."))


def _require(values: tuple[float, ...], span: tuple[float, float], how: str, unit: int = 1) -> None:
    if not all(span[0] <= value <= span[1] for value in values):
        raise CallError(how % {"least": span[0] / unit, "most": span[1] / unit})


def require_nudge(way: Position) -> None:
    if not NUDGE_UM.allow(way):
        message = _("One move may be up to %(across)g µm across and %(focus)g µm in focus.")
        raise CallError(message % {"across": NUDGE_UM.x, "focus": NUDGE_UM.z})


@dataclass(frozen=True)
class Count:
    """The stage is at `position`, give or take `doubt`. `origin` is the middle, in its steps."""

    position: Position
    doubt: Position
    origin: tuple[int, ...]

    def __post_init__(self) -> None:
        if len(self.origin) != 3 or min(astuple(self.doubt)) < 0:
            raise ValueError("not a count of three axes")

    def reach(self, limits: Limits) -> Limits | None:
        """What is safe in spite of the doubt. None once that has taken half of a limit."""
        pairs = list(zip(astuple(limits), astuple(self.doubt), strict=True))
        if any(doubt > limit / 2 for limit, doubt in pairs):
            return None
        return Limits(*(limit - doubt for limit, doubt in pairs))


class CountKeeper(Protocol):
    def count(self) -> Count | None:
        """None if no middle has been set."""

    def keep_count(self, count: Count) -> None:
        """Returns once it would survive a power cut."""
