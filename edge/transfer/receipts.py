"""Saying what became of each slide of a parcel or a backup."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from edge.base.i18n import _, ngettext
from edge.rules.signoff import State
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


def refusal(barcode: str, why: object) -> Receipt:
    return Receipt(barcode, None, _("Refused. %(why)s") % {"why": why}, True)


def signatures_added(count: int) -> list[str]:
    message = ngettext("%(num)d signature added.", "%(num)d signatures added.", count)
    return [message % {"num": count}] if count else []


def receipt_for(
    store: Store,
    slide: StoredSlide,
    news: Sequence[str],
    renamed: bool,
    contested: Collection[str],
    warnings: Sequence[str] = (),
) -> Receipt:
    """`contested` has the sign-offs that give no result in the store that they came from."""
    warnings = list(warnings)
    if renamed:
        warnings.append(_("Another slide here has its ID, so it has a mark after it."))
    standing = store.reviews.standing(slide)
    state = standing.state
    if state is State.CONTESTED:
        warnings.append(
            _(
                "A cell was marked abnormal that the signer never saw, so the slide has no result:"
                " a reviewer must look at the marked cells and amend it."
            )
        )
    elif standing.final and any(signoff.uid in contested for signoff in standing.current):
        warnings.append(
            _(
                "Do not report this result: the other store has a cell marked abnormal that the"
                " signer never saw, and a reviewer must settle it there."
            )
        )
    if state is State.DISPUTED:
        warnings.append(_("Its signatures disagree: a reviewer must settle it."))
    if state is State.OUTDATED:
        warnings.append(_("It was scanned further or corrected since: it must be signed again."))
    message = " ".join([*(news or [_("Nothing new.")]), *warnings])
    return Receipt(slide.barcode, slide.id, message, bool(warnings))
