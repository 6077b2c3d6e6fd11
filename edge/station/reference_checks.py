"""Whether one slide can be given a known diagnosis, and what should make a person look twice."""

from dataclasses import dataclass
from enum import StrEnum

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.records import Outcome
from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import short_name
from edge.rules.diagnoses import CYTOLOGY_ONLY, Basis
from edge.store.records import StoredSlide
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summary_of


class Action(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    SAME = "same"


class Doubt(StrEnum):
    """Why the diagnosis might be another slide's, named by mistake."""

    MARKED = "marked"
    PRIORITY = "priority"
    SIGNED_NILM = "signed-nilm"


@dataclass(frozen=True)
class Planned:
    """With no `result`, the slide's diagnosis is taken back. A `signed` one keeps its result."""

    id: int
    barcode: str
    started_at: str
    action: Action
    result: Result | None
    before: Result | None
    doubt: Doubt | None = None
    basis: Basis = Basis.GLASS
    signed: bool = False

    @property
    def is_change(self) -> bool:
        return self.action is not Action.SAME


def planned(
    store: Store, slide_id: int, result: Result | None, basis: Basis = Basis.GLASS
) -> Planned:
    summary = summary_of(store, slide_id)
    slide, signed = summary.stored, bool(summary.standing.history)
    before = slide.known.result(slide.history)
    if result is None:
        action = Action.REMOVED if slide.known.given else Action.SAME
    elif why := obstacle(summary):
        raise CallError(why)
    elif basis is Basis.HISTOLOGY and result in CYTOLOGY_ONLY:
        message = _("%(result)s is no diagnosis of tissue: give the grade of CIN, or the glass.")
        raise CallError(message % {"result": short_name(result)})
    elif (result, basis) == (before, slide.known.basis):
        action = Action.SAME
    else:
        action = Action.CHANGED if before else Action.ADDED
    doubt = doubt_of(store, summary, result) if result else None
    return Planned(
        slide_id, slide.barcode, slide.started_at, action, result, before, doubt, basis, signed
    )


def unchanged(store: Store, summary: SlideSummary) -> Planned:
    """Of a slide whose known diagnosis stands."""
    slide, signed = summary.stored, bool(summary.standing.history)
    result, named = slide.known.result(slide.history), (slide.id, slide.barcode, slide.started_at)
    doubt = doubt_of(store, summary, result) if result else None
    return Planned(*named, Action.SAME, result, result, doubt, slide.known.basis, signed)


def obstacle(summary: SlideSummary) -> str | None:
    """Why it cannot be given a known diagnosis, whichever that is."""
    slide = summary.stored
    if slide.history.voided:
        message = _("Slide %(slide)s is void: bring it back first, or leave it out.")
    elif slide.synthetic:
        message = _("Slide %(slide)s is synthetic, and teaches nothing about real slides.")
    elif summary.standing.history:
        return None
    elif not slide.slide.finished:
        message = _("The scan of slide %(slide)s is not finished: finish it first.")
    elif not slide.slide.cell_count:
        message = _("No cells were found on slide %(slide)s: scan it again.")
    else:
        return None
    return message % {"slide": slide.history.barcode if slide.history.voided else slide.barcode}


def doubt_of(store: Store, summary: SlideSummary, result: Result) -> Doubt | None:
    if not (current := summary.standing.current):
        return doubt_of_nilm(store, summary.stored) if result is Result.NILM else None
    signed_nilm = any(signoff.statement.result is Result.NILM for signoff in current)
    return Doubt.SIGNED_NILM if signed_nilm and result is not Result.NILM else None


def doubt_of_nilm(store: Store, slide: StoredSlide) -> Doubt | None:
    if any(map(slide.is_abnormal, store.reviews.marks(slide.id).values())):
        return Doubt.MARKED
    return Doubt.PRIORITY if slide.slide.outcome is Outcome.PRIORITY_REVIEW else None
