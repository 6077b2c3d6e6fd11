"""Bringing in sign-offs, marks, second reads and known diagnoses, in the caller's transaction.

Each store only gathers them. What stands follows from what it has, and not from the order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from edge.base.errors import CallError, NotStoredError
from edge.base.i18n import _, ngettext
from edge.base.names import checked_name
from edge.rules.diagnosis_wording import entry_text
from edge.rules.marks import CellKey, Mark, Spot
from edge.rules.second_read_wording import history_texts
from edge.rules.second_reads import BlindRead, Rereading
from edge.rules.signing import check_statement
from edge.rules.signoff import Signoff
from edge.store.cell_numbers import CellNumbers
from edge.store.laboratory import checked_laboratory
from edge.store.records import StoredSlide
from edge.store.slide_record import SignoffRecord, SlideRecord
from edge.store.store import Store


def take_review(
    store: Store, slide: StoredSlide, record: SlideRecord, from_backup: bool = False
) -> list[str]:
    """Returns a sentence for each kind of thing that was new here."""
    marks, signatures = _take_marks(store, slide, record.marks), 0
    for each in record.signoffs:
        each = each if from_backup else replace(each, received=True)
        signatures += _take_signoff(store, slide, each, adopt_labels=not record.marks)
    added = [
        (ngettext("%(num)d signature added.", "%(num)d signatures added.", signatures), signatures),
        (ngettext("%(num)d mark added.", "%(num)d marks added.", marks), marks),
    ]
    news = [message % {"num": count} for message, count in added if count]
    new = _take_rereading(store, slide, record.rereading)
    news += history_texts(replace(new, draws=()))
    if new.draws and store.second_reads.awaited(slide.id):  # Why would tell that it is NILM.
        news.append(_("It awaits a second read."))
    store.learned.note_taught(slide.id, record.taught)
    if record.rig and slide.received:
        store.rigs.note(slide.id, record.rig)
    return [*news, *map(entry_text, store.diagnoses.add(slide.id, record.diagnoses))]


def part_that_fits(store: Store, slide: StoredSlide, record: SlideRecord) -> SlideRecord:
    """Of a record from a store that has scanned further. The rest comes with the slide itself."""
    frames, signoffs = slide.frame_count, dict[str, SignoffRecord]()
    has_cells = partial(_has_cells, store, slide, store.reviews.numbers(slide.id))
    for each in record.signoffs:
        signoff = each.signoff
        labels = [(label.cell, label.label) for label in signoff.labels]
        known = signoff.evidence.field_count <= slide.field_count
        if known and has_cells(labels) and signoffs.keys() >= {*signoff.amends}:
            signoffs[signoff.uid] = each
    reads = (
        read
        for read in record.rereading.reads
        if read.evidence.field_count <= slide.field_count
        and has_cells([(label.cell, label.label) for label in read.labels])
    )
    return replace(
        record,
        rereading=replace(record.rereading, reads=tuple(reads)),
        signoffs=tuple(signoffs.values()),
        marks=tuple(m for m in record.marks if has_cells([(m.cell, m.label)])),
        corrections=tuple(c for c in record.corrections if all(at < frames for at in c.frames)),
    )


def _take_marks(store: Store, slide: StoredSlide, marks: Iterable[Mark]) -> int:
    held, new = {mark.uid: mark for mark in store.reviews.mark_records(slide.id)}, []
    for mark in marks:
        if held.get(mark.uid) == mark:
            continue
        if mark.uid in held or any(held[uid].cell != mark.cell for uid in mark.replaces):
            raise ValueError("a mark contradicts the slide's history")
        held[mark.uid] = mark
        new.append(mark)
    numbers = store.reviews.numbers(slide.id)
    if not _has_cells(store, slide, numbers, [(mark.cell, mark.label) for mark in new]):
        raise CallError(_("It was marked on cells that this store lacks: send the slide itself."))
    store.reviews.add_marks(slide, new)
    return len(new)


def _take_rereading(store: Store, slide: StoredSlide, given: Rereading) -> Rereading:
    """Returns what was new here."""
    for read in {*given.reads} - {*store.second_reads.of_slide(slide.id).reads}:
        _check(store, slide, read, read.reader, amending=False)
    return store.second_reads.add(slide.id, given)


def _has_cells(
    store: Store,
    slide: StoredSlide,
    numbers: CellNumbers,
    labels: Sequence[tuple[CellKey, str | None]],
) -> bool:
    if any(label not in (None, *slide.labels) for _cell, label in labels):
        raise ValueError("a cell's label is unknown")
    try:
        cells = [numbers.local(cell) for cell, _label in labels]
        store.frames.cells(cell for cell in cells if isinstance(cell, Spot))
    except (LookupError, NotStoredError):
        return False
    return True


def _take_signoff(
    store: Store, slide: StoredSlide, record: SignoffRecord, adopt_labels: bool
) -> bool:
    """Says whether it is new here."""
    signoff = record.signoff
    held = {each.signoff.uid: each for each in store.reviews.signoffs(slide.id)}
    if (ours := held.get(signoff.uid)) and ours.signoff == signoff:
        if record.contested and not ours.contested:
            store.reviews.contest(slide, signoff)
        return False
    if ours or not held.keys() >= set(signoff.amends):
        raise ValueError("a sign-off contradicts the slide's history")
    _check(store, slide, signoff, signoff.reviewer, bool(signoff.amends))
    if adopt_labels:
        _adopt_labels(store, slide, signoff, [held[uid].signoff for uid in signoff.amends])
    store.reviews.add_signoff(slide, record)
    return True


def _check(
    store: Store, slide: StoredSlide, signoff: Signoff | BlindRead, name: str, amending: bool
) -> None:
    """A signature or a second read from elsewhere meets the same rules as one made here."""
    evidence, count = signoff.evidence, signoff.evidence.field_count
    within = 0 <= count <= slide.field_count
    if not within or evidence.digest != store.reviews.evidence_digest(slide, count):
        raise CallError(_("It was signed on cells that this store does not have."))
    labels = {label.cell: label.label for label in signoff.labels}
    if not _has_cells(store, slide, store.reviews.numbers(slide.id), [*labels.items()]):
        raise ValueError("a signed cell is unknown")
    names = checked_name(name), checked_laboratory(signoff.laboratory)
    if names != (name, signoff.laboratory):
        raise ValueError("a name is malformed")
    as_now = count == slide.field_count and {*slide.history.material} <= {*evidence.corrections}
    as_now &= not slide.slide.gaps  # With gaps it can have been taken up again since.
    seen = replace(evidence, needs_glass=evidence.needs_glass or (as_now and slide.needs_glass))
    check_statement(signoff.statement, seen, labels, slide.abnormal, amending, despite_marks=True)


def _adopt_labels(
    store: Store, slide: StoredSlide, signoff: Signoff, amended: list[Signoff]
) -> None:
    """Release 0.2.0's parcels have no marks, so the signed labels become marks.

    None replaces an abnormal mark that the signer never saw.
    """
    marks = store.reviews.marks(slide.id)
    seen, signed = (store.reviews.signed_labels(slide, each) for each in (amended, [signoff]))
    for cell in {**seen, **signed}:
        mark = marks.get(cell)
        if mark != signed.get(cell) and (mark == seen.get(cell) or not slide.is_abnormal(mark)):
            store.reviews.mark(cell, signed.get(cell), signoff.reviewer)
