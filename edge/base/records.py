"""What screening yields. These are what is stored, shown, and printed as JSON Lines."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from edge.base.faults import FrameFault, Oddity


class Status(StrEnum):
    SCREENED = "screened"
    REJECTED = "rejected"
    DUPLICATE = "duplicate"
    UNREADABLE = "unreadable"


class Outcome(StrEnum):
    """None of these says that a slide is normal: only a person does."""

    PRIORITY_REVIEW = "priority-review"
    INCOMPLETE = "incomplete"
    UNFAMILIAR = "unfamiliar"
    INSUFFICIENT = "insufficient"
    ROUTINE_REVIEW = "routine-review"


class Specimen(StrEnum):
    CONVENTIONAL = "conventional"
    LIQUID_BASED = "liquid-based"


class Origin(StrEnum):
    """Where a slide's frames came from. The simulator's slides are no patient's."""

    FILES = "files"
    CAMERA = "camera"
    SIMULATOR = "simulator"


@dataclass(frozen=True)
class FmmnOpinion:
    label: str
    membership: float


@dataclass(frozen=True)
class Verdict:
    """The models' view of one cell. `members` maps each member to its probability of each class.

    Where triage cleared the cell, `members` is empty and there is no `fmmn`.
    """

    label: str
    abnormality: float
    flagged: bool
    members: dict[str, dict[str, float]]
    fmmn: FmmnOpinion | None


@dataclass(frozen=True)
class Cell(Verdict):
    """A verdict on the nucleus at `x`, `y`, in pixels of the upright source image.

    `certainty` is the finder's, from 0 to 1, that it is a nucleus. A `second_look` was counted in
    an earlier frame, whose edge cut it, and looks worse seen whole. An `audited` cell was examined
    by the members although triage would have cleared it. One that is not `squamous` may be debris
    or a leukocyte, and does not count toward adequacy. `slide_x_um` and `slide_y_um` are its place
    on the slide's map as known when it was stored, if its field was joined to any other.
    """

    x: int
    y: int
    certainty: float = 1.0
    second_look: bool = False
    audited: bool = False
    squamous: bool = True
    slide_x_um: float | None = None
    slide_y_um: float | None = None


@dataclass(frozen=True)
class Frame:
    """Any status but `screened` has a `fault`, as has a screened frame whose cells are in doubt.

    `detail` says more of it, and is never compared. A `gap` held material that was not screened as
    it should be. A sharper retake has `replaced` so many cells of earlier frames.
    """

    source: str
    status: Status
    cells: tuple[Cell, ...] = ()
    fault: FrameFault | None = None
    detail: str | None = None
    gap: bool = False
    replaced: int = 0
    withdrawn: bool = False

    @classmethod
    def set_aside(cls, source: str, fault: FrameFault, detail: str | None = None) -> Self:
        statuses = {
            FrameFault.ALREADY_SEEN: Status.DUPLICATE,
            FrameFault.NOTHING_MORE: Status.DUPLICATE,
            FrameFault.UNREADABLE: Status.UNREADABLE,
        }
        return cls(source, statuses.get(fault, Status.REJECTED), (), fault, detail)

    @property
    def reason(self) -> str | None:
        """What a technician should do about its fault."""
        return self.detail or (self.fault.advice if self.fault else None)


@dataclass(frozen=True)
class Slide:
    """`barcode` is the ID that people give it, and `oddity` why it is unfamiliar.

    `bundle` names the bundle that screened it, with the site's `learned` version. `gaps` counts
    by fault the fields that were not screened as they should be, and that no other has covered.
    `smear_mm2` is the area within the smear's outline, where that is known.
    """

    barcode: str
    outcome: Outcome
    score: float
    cell_count: int
    flagged_count: int
    area_mm2: float
    complete: bool
    adequate: bool
    unfamiliar: bool
    bundle: str
    specimen: Specimen = Specimen.CONVENTIONAL
    origin: Origin = Origin.FILES
    oddity: Oddity | None = None
    learned: str | None = None
    finished: bool = False
    gaps: dict[FrameFault, int] = field(default_factory=dict)
    unread_count: int = 0
    withdrawn_count: int = 0
    swapped_count: int = 0
    squamous_count: int = 0
    smear_mm2: float | None = None

    @property
    def gap_count(self) -> int:
        return sum(self.gaps.values())

    @property
    def unfamiliar_reason(self) -> str | None:
        return self.oddity.sentence if self.oddity else None
