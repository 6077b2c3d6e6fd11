"""Whether one slide can be given a known diagnosis, and what should make a person look twice."""

from dataclasses import dataclass
from enum import StrEnum

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.records import Outcome
from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import headline, short_name
from edge.store.records import StoredSlide
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summary_of


class Action(StrEnum):
    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    SAME = "same"
    SIGNED = "signed"
    """It is signed with that very result, and needs no other."""


class Doubt(StrEnum):
    """Why a slide that is said to be NILM might be a patient's, named by mistake."""

    MARKED = "marked"
    PRIORITY = "priority"


@dataclass(frozen=True)
class Planned:
    """With no `result`, the slide's diagnosis is taken back."""

    id: int
    barcode: str
    started_at: str
    action: Action
    result: Result | None
    before: Result | None
    doubt: Doubt | None = None

    @property
    def is_change(self) -> bool:
        return self.action not in (Action.SAME, Action.SIGNED)


def planned(store: Store, slide_id: int, result: Result | None) -> Planned:
    summary = summary_of(store, slide_id)
    slide, before, final = summary.stored, summary.reference, summary.standing.final
    if result is None:
        action = Action.REMOVED if slide.known.given else Action.SAME
    elif final and result in final.statement.results:
        action = Action.SIGNED
    elif final:
        message = _(
            "Slide %(slide)s is signed as %(signed)s, not %(result)s: check the ID, or have its"
            " result amended."
        )
        names = {"signed": headline(final.statement), "result": short_name(result)}
        raise CallError(message % {"slide": slide.barcode, **names})
    elif why := obstacle(summary):
        raise CallError(why)
    else:
        action = Action.SAME if result == before else Action.CHANGED if before else Action.ADDED
    doubted = result is Result.NILM and action is not Action.SIGNED
    doubt = doubt_of_nilm(store, slide) if doubted else None
    return Planned(slide_id, slide.barcode, slide.started_at, action, result, before, doubt)


def unchanged(store: Store, summary: SlideSummary) -> Planned:
    slide, result = summary.stored, summary.reference
    doubt = doubt_of_nilm(store, slide) if result is Result.NILM else None
    return Planned(slide.id, slide.barcode, slide.started_at, Action.SAME, result, result, doubt)


def obstacle(summary: SlideSummary) -> str | None:
    """Why it cannot be a reference slide, whatever the diagnosis."""
    slide = summary.stored
    if slide.history.voided:
        message = _("Slide %(slide)s is void: bring it back first, or leave it out.")
    elif summary.standing.final:
        message = _("Slide %(slide)s is signed, and teaches by its signed result.")
    elif summary.standing.history:
        message = _("Slide %(slide)s has a signature that does not stand: have it signed again.")
    elif slide.synthetic:
        message = _("Slide %(slide)s is synthetic, and teaches nothing about real slides.")
    elif not slide.slide.finished:
        message = _("The scan of slide %(slide)s is not finished: finish it first.")
    elif not slide.slide.cell_count:
        message = _("No cells were found on slide %(slide)s: scan it again.")
    else:
        return None
    return message % {"slide": slide.history.barcode if slide.history.voided else slide.barcode}


def doubt_of_nilm(store: Store, slide: StoredSlide) -> Doubt | None:
    if any(map(slide.is_abnormal, store.reviews.marks(slide.id).values())):
        return Doubt.MARKED
    return Doubt.PRIORITY if slide.slide.outcome is Outcome.PRIORITY_REVIEW else None
