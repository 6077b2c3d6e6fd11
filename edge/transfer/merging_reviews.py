"""Bringing in sign-offs and marks that were made elsewhere, within the caller's transaction."""

from collections.abc import Sequence

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.names import checked_name
from edge.rules.signoff import Signoff, check_statement
from edge.store.records import StoredSlide
from edge.store.slide_record import MarkRecord, SignoffRecord, SlideRecord
from edge.store.store import Store
from edge.transfer.receipts import signatures_added


def take_signoff(store: Store, slide: StoredSlide, record: SignoffRecord) -> bool:
    """Says whether it is new here."""
    signoff, contested = record.signoff, record.contested
    held = {earlier.uid: earlier for earlier in store.reviews.standing(slide).history}
    if held.get(signoff.uid) == signoff:
        return False
    if signoff.uid in held or not held.keys() >= set(signoff.amends):
        raise ValueError("a sign-off contradicts the slide's history")
    _check(store, slide, signoff)
    _adopt_labels(store, slide, signoff, [held[uid] for uid in signoff.amends])
    if not signoff.statement.abnormal:
        # Any abnormal mark that is left is one that the signer never saw.
        contested |= any(map(slide.is_abnormal, store.reviews.marks(slide.id).values()))
    store.reviews.add_signoff(slide, SignoffRecord(signoff, True, contested))
    return True


def restore_review(
    store: Store, slide: StoredSlide, record: SlideRecord
) -> tuple[list[str], list[str]]:
    """From a backup, which has the marks too. Returns what was done, and what needs a person."""
    held, before = store.reviews.mark_records(slide.id), store.reviews.standing(slide).history
    history = tuple(each.signoff for each in record.signoffs)
    # Where nothing was done here that the backup lacks, the rest of its record follows as it is.
    follows = record.marks[: len(held)] == held and history[: len(before)] == before
    if follows:
        new = list(record.marks[len(held) :])
        _add_marks(store, slide, new)
        for each in record.signoffs[len(before) :]:
            _check_labels(store, slide, each.signoff)
            store.reviews.add_signoff(slide, each)
    else:
        for each in record.signoffs:
            take_signoff(store, slide, each)
        new = _without_overwriting(slide, store.reviews.mark_records(slide.id), record.marks)
        _add_marks(store, slide, new)
    now = store.reviews.standing(slide)
    news = signatures_added(len(now.history) - len(before))
    news += [f"Marks added: {len(new)}."] if new else []
    abnormal = not follows and any(slide.is_abnormal(mark.label) for mark in new)
    if abnormal and now.final and not now.final.statement.abnormal:
        return news, [
            "The backup has a cell marked abnormal that the signer never saw: look at it."
        ]
    return news, []


def _check(store: Store, slide: StoredSlide, signoff: Signoff) -> None:
    """A signature from elsewhere meets the same rules as one made here."""
    evidence, count = signoff.evidence, signoff.evidence.field_count
    within = 0 <= count <= slide.field_count
    if not within or evidence.digest != store.reviews.evidence_digest(slide, count):
        raise CallError(_("It was signed on cells that this store does not have."))
    _check_labels(store, slide, signoff)
    if checked_name(signoff.reviewer) != signoff.reviewer:
        raise ValueError("the reviewer's name is malformed")
    as_now = count == slide.field_count and {*slide.history.material} <= {*evidence.corrections}
    as_now &= not slide.slide.gaps  # With gaps it can have been taken up again since.
    check_statement(
        signoff.statement,
        needs_glass=evidence.needs_glass or (as_now and slide.needs_glass),
        abnormal_cells=any(slide.is_abnormal(label.label) for label in signoff.labels),
        amending=bool(signoff.amends),
    )


def _check_labels(store: Store, slide: StoredSlide, signoff: Signoff) -> None:
    cells = range(len(store.frames.cells_as_found(slide.id)))
    if not all(label.cell in cells and label.label in slide.labels for label in signoff.labels):
        raise ValueError("a cell's label is unknown")


def _adopt_labels(
    store: Store, slide: StoredSlide, signoff: Signoff, amended: list[Signoff]
) -> None:
    """The signed labels become marks, except over an abnormal mark that the signer never saw."""
    marks = store.reviews.marks(slide.id)
    seen, signed = (store.reviews.signed_labels(slide, each) for each in (amended, [signoff]))
    for cell in sorted(seen.keys() | signed.keys()):
        mark = marks.get(cell)
        if mark != signed.get(cell) and (mark == seen.get(cell) or not slide.is_abnormal(mark)):
            store.reviews.mark(cell, signed.get(cell), signoff.reviewer)


def _without_overwriting(
    slide: StoredSlide, held: Sequence[MarkRecord], marks: Sequence[MarkRecord]
) -> list[MarkRecord]:
    """Of the backup's present marks, those that undo no work done here, and any abnormal one."""
    ours, known, theirs = {mark.cell: mark for mark in held}, set(held), set(marks)
    taken = []
    for mark in {mark.cell: mark for mark in marks}.values():
        mine = ours.get(mark.cell)
        if mark in known or (mine.label if mine else None) == mark.label:
            continue
        worse = mine and slide.is_abnormal(mark.label) and not slide.is_abnormal(mine.label)
        if mine is None or mine in theirs or worse:
            taken.append(mark)
    return taken


def _add_marks(store: Store, slide: StoredSlide, marks: Sequence[MarkRecord]) -> None:
    cells = dict(enumerate(store.frames.cells_as_found(slide.id))) if marks else {}
    for mark in marks:
        store.reviews.mark(cells[mark.cell], mark.label, mark.by, mark.at)
