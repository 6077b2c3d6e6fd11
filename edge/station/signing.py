"""Signing a slide, and rejecting a specimen that is never scanned."""

import hashlib
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.locks import is_being_scanned
from edge.base.records import Specimen
from edge.bundle.files import Bundle
from edge.capture.setup import Setup
from edge.rules.bethesda import Adequacy, Statement
from edge.rules.outcome import smear_percent
from edge.rules.signing import (
    LEAST_SMEAR_PERCENT,
    MarkedCellsError,
    check_amendment,
    check_statement,
    is_milder,
)
from edge.rules.signoff import CellLabel, Evidence, Signoff
from edge.scanning.scan import begin_scan
from edge.station.catching_up import require_none_waiting
from edge.station.drawing import draw_once
from edge.station.gallery import Gallery
from edge.store.records import StoredSlide
from edge.store.slide_record import SignoffRecord
from edge.store.store import Store

# Every slide has a scale, and this one has no picture that it could apply to.
_NO_PICTURES_UM_PER_PX = 1.0


@dataclass(frozen=True)
class Viewing:
    """What the signer had before them: a `version` of the slide, and the screens `shown`."""

    version: str
    shown: Collection[str] = ()
    despite_marks: bool = False


def version_of(store: Store, slide: StoredSlide) -> str:
    with store.snapshot():
        signed = [signoff.uid for signoff in store.reviews.standing(slide).history]
        seen = (
            slide.uid,
            slide.slide,
            slide.history,
            store.reviews.marks(slide.id),
            signed,
            slide.known,
            store.second_reads.of_slide(slide.id).reads,
        )
    return hashlib.sha256(ascii(seen).encode()).hexdigest()


def evidence_of(store: Store, slide: StoredSlide, shown: Collection[str]) -> Evidence:
    covered = smear_percent(slide.slide) >= LEAST_SMEAR_PERCENT
    marks = store.reviews.mark_records(slide.id)
    return Evidence(
        slide.field_count,
        slide.needs_glass,
        store.reviews.evidence_digest(slide, slide.field_count),
        tuple(correction.uid for correction in slide.history.corrections),
        slide.slide.gap_count,
        little_seen=not covered or bool(Gallery(store, slide).still_to_see(shown)),
        abnormal_marks=tuple(mark.uid for mark in marks if slide.is_abnormal(mark.label)),
    )


def check_signable(store: Store, slide: StoredSlide) -> None:
    require_none_waiting(store, slide.id)
    if is_being_scanned(store.folder, slide.id):
        raise CallError(_("This slide is still being scanned: finish the scan first."))
    if slide.history.voided:
        raise CallError(_("This slide is void: bring it back first."))
    if store.reviews.extent(slide).fields > slide.field_count:
        message = _("More of this slide has been scanned: take it in again from the rig first.")
        raise CallError(message)


def _check_settling(
    store: Store,
    slide: StoredSlide,
    statement: Statement,
    amended: Sequence[Signoff],
    viewing: Viewing,
) -> None:
    """Nobody overrules a second reader without being shown the cells that they marked."""
    reads = store.second_reads.of_slide(slide.id).unsettled(amended)
    labels = store.reviews.local_labels(slide, [label for read in reads for label in read.labels])
    graver = [cell for cell, label in labels.items() if is_milder(statement, label, slide.abnormal)]
    if graver and not statement.glass_read:
        store.archived.check_here(slide.id)
    if graver and not viewing.despite_marks:
        message = _(
            "The result is milder than the second reader's marks: look at those cells again."
        )
        raise MarkedCellsError(message, graver, confirmable=True)


def sign(
    store: Store, slide_id: int, statement: Statement, reviewer: str, viewing: Viewing
) -> Signoff:
    """For a reviewer whose PIN has been checked."""
    clock_trusted = clock_is_trusted()
    with store.transaction():
        slide = store.slides.stored(slide_id)
        check_signable(store, slide)
        if viewing.version != version_of(store, slide):
            raise CallError(_("The slide changed while this form was open: look at it again."))
        marks, before = store.reviews.marks(slide_id), store.reviews.standing(slide)
        amended, shared = before.current, store.reviews.numbers(slide_id)
        evidence = replace(
            evidence_of(store, slide, viewing.shown),
            second_reads=tuple(read.uid for read in store.second_reads.of_slide(slide_id).reads),
            diagnosis_known=slide.known.given,
        )
        check_amendment(statement, amended)
        check_statement(
            statement, evidence, marks, slide.abnormal, bool(amended), viewing.despite_marks
        )
        _check_settling(store, slide, statement, amended, viewing)
        signoff = Signoff(
            uid=uuid.uuid4().hex,
            amends=tuple(earlier.uid for earlier in amended),
            reviewer=reviewer,
            signed_at=timestamp(),
            clock_trusted=clock_trusted,
            statement=statement,
            evidence=evidence,
            labels=tuple(CellLabel(shared.shared(cell), label) for cell, label in marks.items()),
            laboratory=store.laboratory.name,
            elsewhere=slide.received,
        )
        store.reviews.add_signoff(slide, SignoffRecord(signoff, False, False))
        draw_once(store, slide, signoff, before)
    return signoff


def reject(
    store: Store, bundle: Bundle, barcode: str, specimen: Specimen, why: str, reviewer: str
) -> int:
    """A new slide with no frames, signed as rejected. A refusal leaves no slide behind."""
    statement = Statement(Adequacy.REJECTED, None, note=why)
    with store.transaction():
        setup = Setup(_NO_PICTURES_UM_PER_PX, Specimen(specimen))
        slide = store.slides.stored(begin_scan(store, barcode, setup, bundle).slide_id)
        sign(store, slide.id, statement, reviewer, Viewing(version_of(store, slide)))
    return slide.id
