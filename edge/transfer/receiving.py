"""Taking in a parcel. Each slide comes in whole or not at all, and nothing is ever replaced."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import IO

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _, ngettext
from edge.rules.signoff import Signoff, State, check_statement, parse_signoff
from edge.store import gallery, results, reviews
from edge.store.database import transaction
from edge.store.people import checked_name
from edge.transfer import received_scan
from edge.transfer.parcel_reader import DAMAGE, PackedSlide, Parcel

_BAD_ROWS = (sqlite3.IntegrityError, sqlite3.ProgrammingError)


@dataclass(frozen=True)
class Receipt:
    """What became of one slide. `slide_id` is None if it was refused."""

    slide: str
    slide_id: int | None
    message: str
    needs_attention: bool


def receive(db: sqlite3.Connection, file: IO[bytes]) -> list[Receipt]:
    """Taking in the same parcel again changes nothing."""
    parcel, receipts = Parcel(file), []
    for number in range(parcel.slide_count):
        name = f"#{number + 1}"
        try:
            packed = parcel.slide(number)
            name = packed.slide[:100].encode(errors="replace").decode()
            with transaction(db):
                receipt = _take(db, parcel, number, packed)
        except EdgeError as error:
            receipt = Receipt(name, None, _("Refused. %(why)s") % {"why": error}, True)
        except (*DAMAGE, *_BAD_ROWS):
            receipt = Receipt(name, None, _("Refused as damaged: export it again."), True)
        receipts.append(receipt)
    return receipts


def _take(db: sqlite3.Connection, parcel: Parcel, number: int, packed: PackedSlide) -> Receipt:
    known, news = results.number_with_uid(db, packed.uid), []
    if known:
        slide_id = known
    elif packed.scan:
        # Sealed, because only the rig that has the glass may scan more of it.
        slide_id = received_scan.add_slide(db, packed.uid, packed.slide, packed.scan, sealed=True)
        news.append(_("Added."))
    else:
        raise CallError(_("These signatures are for a slide that is not in this store."))
    if packed.scan and received_scan.catch_up(db, slide_id, parcel, number, packed.scan) and known:
        news.append(_("More of its scan was added."))
    slide = gallery.stored_slide(db, slide_id)
    signoffs, contested = map(parse_signoff, packed.signoffs), packed.contested or ()
    if count := sum(take_signoff(db, slide, s, s.uid in contested) for s in signoffs):
        news.append(signatures_added(count))
    return receipt_for(db, slide, news, not known and slide.slide.slide != packed.slide, contested)


def signatures_added(count: int) -> str:
    return ngettext("%(num)d signature added.", "%(num)d signatures added.", count) % {"num": count}


def receipt_for(
    db: sqlite3.Connection,
    slide: gallery.StoredSlide,
    news: Sequence[str],
    renamed: bool,
    contested: Collection[str],
    warnings: Sequence[str] = (),
) -> Receipt:
    """`contested` has the sign-offs that give no result in the store that they came from."""
    warnings = list(warnings)
    if renamed:
        warnings.append(_("Another slide here has its ID, so it has a mark after it."))
    standing = reviews.standing(db, slide)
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
        warnings.append(_("More was scanned than the reviewer saw: it must be signed again."))
    message = " ".join([*(news or [_("Nothing new.")]), *warnings])
    return Receipt(slide.slide.slide, slide.id, message, bool(warnings))


def take_signoff(
    db: sqlite3.Connection, slide: gallery.StoredSlide, signoff: Signoff, contested: bool
) -> bool:
    held = {earlier.uid: earlier for earlier in reviews.standing(db, slide).history}
    if held.get(signoff.uid) == signoff:
        return False
    if signoff.uid in held or not held.keys() >= set(signoff.amends):
        raise ValueError("a sign-off contradicts the slide's history")
    _check(db, slide, signoff)
    _adopt_labels(db, slide, signoff, [held[uid] for uid in signoff.amends])
    if not signoff.statement.abnormal:
        # Any abnormal mark that is left is one that the signer never saw.
        contested |= any(map(slide.is_abnormal, reviews.marks_of(db, slide.id).values()))
    reviews.add_signoff(db, slide, signoff, received=True, contested=contested)
    return True


def _check(db: sqlite3.Connection, slide: gallery.StoredSlide, signoff: Signoff) -> None:
    """A signature from elsewhere meets the same rules as one made here."""
    evidence, cells = signoff.evidence, range(len(gallery.cells_as_found(db, slide.id)))
    within = 0 <= evidence.field_count <= slide.field_count
    if not within or evidence.digest != reviews.digest_of(db, slide, evidence.field_count):
        raise CallError(_("It was signed on cells that this store does not have."))
    if not all(label.cell in cells and label.label in slide.labels for label in signoff.labels):
        raise ValueError("a cell's label is unknown")
    if checked_name(signoff.reviewer) != signoff.reviewer:
        raise ValueError("the reviewer's name is malformed")
    whole = evidence.field_count == slide.field_count
    check_statement(
        signoff.statement,
        needs_glass=evidence.needs_glass or (whole and slide.needs_glass),
        abnormal_cells=any(slide.is_abnormal(label.label) for label in signoff.labels),
        amending=bool(signoff.amends),
    )


def _adopt_labels(
    db: sqlite3.Connection, slide: gallery.StoredSlide, signoff: Signoff, amended: list[Signoff]
) -> None:
    """The signed labels become marks, except over an abnormal mark that the signer never saw."""
    marks = reviews.marks_of(db, slide.id)
    seen, signed = (reviews.signed_labels(db, slide, each) for each in (amended, [signoff]))
    for cell in sorted(seen.keys() | signed.keys()):
        mark = marks.get(cell)
        if mark != signed.get(cell) and (mark == seen.get(cell) or not slide.is_abnormal(mark)):
            reviews.add_mark(db, slide.id, cell, signed.get(cell), signoff.reviewer)
