"""Saying what became of each slide of a parcel or a backup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from edge.base.i18n import _
from edge.rules.bethesda_wording import headline
from edge.rules.signoff import Standing, State
from edge.store.records import StoredSlide
from edge.store.store import Store


@dataclass(frozen=True)
class Receipt:
    """`slide_id` is None if it was refused. It may also have come in with `lost_pictures`."""

    barcode: str
    slide_id: int | None
    message: str
    needs_attention: bool
    lost_pictures: int = 0
    result_changed: bool = False


def refusal(barcode: str, why: object) -> Receipt:
    return Receipt(barcode, None, _("Refused. %(why)s") % {"why": why}, True)


def most_pressing_first(receipts: Iterable[Receipt]) -> list[Receipt]:
    """Results that changed, then refusals, then whatever else needs a person."""
    return sorted(
        receipts, key=lambda r: (not r.result_changed, bool(r.slide_id), not r.needs_attention)
    )


def _change(before: Standing | None, now: Standing) -> list[str]:
    """A result that was signed here, or came earlier, may already have been reported."""
    if before is None or not before.current:
        return []
    then = " / ".join(dict.fromkeys(headline(signoff.statement) for signoff in before.current))
    if now.final and (result := headline(now.final.statement)) != then:
        return [_("%(then)s is now %(now)s.") % {"then": then, "now": result}]
    if before.final and not now.final:
        return [_("%(then)s no longer stands: do not report it.") % {"then": then}]
    return []


def receipt_for(
    store: Store,
    slide: StoredSlide,
    before: Standing | None,
    news: Sequence[str],
    renamed: bool,
    warnings: Sequence[str] = (),
) -> Receipt:
    """`before` is how the slide stood here until now, if it was here."""
    standing, warnings = store.reviews.standing(slide), list(warnings)
    if renamed:
        warnings.append(_("Another slide here has its ID, so it has a mark after it."))
    unsettled = {
        State.CONTESTED: _(
            "A cell was marked abnormal that the signer never saw, so the slide has no result:"
            " a reviewer must look at the marked cells and amend it."
        ),
        State.DISPUTED: _("Its signatures disagree: a reviewer must settle it."),
        State.DISAGREED: _("Its second read disagrees: a reviewer must settle it."),
        State.OUTDATED: _("It was scanned further or corrected since: it must be signed again."),
    }
    warnings += [unsettled[standing.state]] if standing.state in unsettled else []
    if slide.known.disputed and standing.state is State.UNSIGNED:
        warnings.append(_("Its known diagnoses disagree, so it is on the worklist: enter one."))
    news, change = list(news), _change(before, standing)
    # Whoever takes the parcel in may be the second reader.
    veiled = store.second_reads.awaited(slide.id)
    if standing.final and not (change or veiled) and standing.final != (before and before.final):
        news.append(_("Its result is %(result)s.") % {"result": headline(standing.final.statement)})
    message = " ".join([*change, *(news or ([] if change else [_("Nothing new.")])), *warnings])
    return Receipt(slide.barcode, slide.id, message, bool(change or warnings), 0, bool(change))
