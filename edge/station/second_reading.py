"""Second reads of signed slides, and blind reads of reference slides."""

import hashlib
import uuid
from collections.abc import Collection, Iterable
from dataclasses import replace

from edge.base.clock import clock_is_trusted, timestamp
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.names import barcode_key
from edge.rules.bethesda import Statement
from edge.rules.corrections import checked_reason
from edge.rules.diagnoses import KnownDiagnosis
from edge.rules.marks import CellKey
from edge.rules.second_reads import BlindRead, CallOff, Draw, Rereading, Why
from edge.rules.signing import check_statement
from edge.rules.signoff import CellLabel, Standing, State
from edge.station import drawing
from edge.station.review import Review, SlideKey
from edge.station.signing import check_signable, evidence_of
from edge.store.store import Store
from edge.store.worklist import Page
from edge.transfer.summary import SlideSummary


def _check_has_not_read(summary: SlideSummary, reader: str) -> None:
    names = [signoff.reviewer for signoff in summary.standing.history]
    names += [read.reader for read in summary.rereading.reads]
    if barcode_key(reader) in map(barcode_key, names):
        message = _("%(name)s has read this slide already. Another reviewer must read it.")
        raise CallError(message % {"name": reader})


class SecondReading:
    """A blind read never signs anything. If it disagrees, `Review.sign` settles that."""

    def __init__(self, store: Store, review: Review) -> None:
        self._store, self._review = store, review

    @property
    def percent(self) -> int:
        """Of the NILM slides that are signed here from now on, so many are drawn."""
        return drawing.percent_drawn(self._store)

    @property
    def percent_is_chosen(self) -> bool:
        return drawing.chosen_percent(self._store) is not None

    def choose_percent(self, percent: int) -> None:
        drawing.choose_percent(self._store, percent)

    def due(self) -> list[int]:
        return self._store.second_reads.due()

    def queue(self, page: int = 0) -> Page:
        return self._store.worklist.second_reads(page)

    def reference_slides(self, page: int = 0) -> Page:
        return self._store.worklist.to_read_blind(page)

    def name_of(self, slide_id: int) -> str:
        """Even if it is damaged, so that a read of it can always be put aside."""
        return self._store.slides.name_of(slide_id)

    def awaited(self, slide: SlideKey) -> bool:
        return self._store.second_reads.awaited(self._review.id_of(slide))

    def send(self, slide: SlideKey, by: str, pin: str) -> None:
        """Any signed slide, so that a second reader cannot count on NILM."""
        name, store = self._store.people.check_pin(by, pin).name, self._store
        with store.transaction():
            summary = self._review.summary(slide)
            if not (summary.standing.final and summary.scanned):
                raise CallError(_("Only a scanned slide whose result stands is read again."))
            store.archived.check_here(summary.stored.id)
            if not summary.rereading.open_draws:
                draw = Draw(uuid.uuid4().hex, timestamp(), Why.BY_HAND, name)
                store.second_reads.add(summary.stored.id, Rereading(draws=(draw,)))

    def call_off(self, slides: Iterable[SlideKey], reason: str, by: str, pin: str) -> int:
        """Returns how many were still wanted. A read that has been made cannot be called off."""
        reason, store, count = checked_reason(reason), self._store, 0
        name = store.people.check_pin(by, pin).name
        with store.transaction():
            for slide_id in map(self._review.id_of, slides):
                if draws := store.second_reads.of_slide(slide_id).open_draws:
                    made = CallOff(uuid.uuid4().hex, timestamp(), name, reason, draws)
                    store.second_reads.add(slide_id, Rereading(call_offs=(made,)))
                    self._adopt_abnormal_marks(slide_id)
                    count += 1
        return count

    def _adopt_abnormal_marks(self, slide_id: int) -> None:
        """Those of an unfinished read, which nobody would otherwise ever see."""
        slide, reviews = self._review.stored(slide_id), self._store.reviews
        for reader in self._store.second_reads.readers_under_way(slide_id):
            held = reviews.marks(slide_id)
            for cell, label in self.marks(slide_id, reader).items():
                if slide.grade_of(label) > slide.grade_of(held.get(cell)):
                    reviews.mark(cell, label, reader)

    def begin(self, slide: SlideKey, reader: str, pin: str) -> str:
        """Check before the work that this reviewer may read it blind. Returns their name."""
        name = self._store.people.check_pin(reader, pin).name
        with self._store.snapshot():
            summary = self._review.summary(slide)
            if not (summary.reference or summary.rereading.awaited(summary.standing)):
                raise CallError(_("This slide no longer awaits a second read."))
            _check_has_not_read(summary, name)
            self._store.archived.check_here(summary.stored.id)
        return name

    def blind_summary(self, slide: SlideKey) -> SlideSummary:
        """As if nobody had ever read it."""
        stored = replace(self._review.stored(slide), known=KnownDiagnosis(), resumable=False)
        state = State.VOIDED if stored.history.voided else State.UNSIGNED
        return SlideSummary(stored, Standing(state, (), ()), {}, frozenset(), "")

    def marks(self, slide: SlideKey, reader: str) -> dict[CellKey, str]:
        """The reader's own, which nobody else sees until the read is finished."""
        with self._store.snapshot():
            stored = self._review.stored(slide)
            return self._store.reviews.local_labels(stored, self._labels(stored.id, reader))

    def _labels(self, slide_id: int, reader: str) -> list[CellLabel]:
        shared = self._store.reviews.numbers(slide_id).shared
        marks = self._store.second_reads.marks(slide_id, reader)
        return [CellLabel(shared(cell), label) for cell, label in marks.items()]

    def mark(self, cell_id: CellKey, label: str | None, reader: str) -> None:
        with self._store.transaction():
            self._review.check_markable(cell_id)
            slide = self._review.stored(self._review.cells([cell_id])[0].slide_id)
            if label not in (None, *slide.labels):
                raise CallError(_("That is not a label that this slide's cells can have."))
            marks = {**self._store.second_reads.marks(slide.id, reader), cell_id: label}
            kept = {cell: each for cell, each in marks.items() if each}
            self._store.second_reads.keep_marks(slide.id, reader, kept)

    def labels_of(self, slide: SlideKey, read: BlindRead) -> dict[CellKey, str]:
        with self._store.snapshot():
            return self._store.reviews.local_labels(self._review.stored(slide), read.labels)

    def version(self, slide: SlideKey, reader: str) -> str:
        """Changes with what the reader can see, and with nothing else."""
        with self._store.snapshot():
            stored = self._review.stored(slide)
            seen = stored.uid, stored.slide, stored.history, self.marks(slide, reader)
        return hashlib.sha256(ascii(seen).encode()).hexdigest()

    def finish(
        self,
        slide: SlideKey,
        statement: Statement,
        reader: str,
        pin: str,
        version: str,
        shown: Collection[str] = (),
        despite_marks: bool = False,
    ) -> BlindRead:
        """By the rules of `Review.sign`. It is kept even if it was called off meanwhile."""
        store, clock_trusted = self._store, clock_is_trusted()
        name = store.people.check_pin(reader, pin).name
        with store.transaction():
            summary = self._review.summary(slide)
            stored, marks = summary.stored, self.marks(slide, name)
            check_signable(store, stored)
            if not (summary.rereading.draws or stored.known.entries):
                raise CallError(_("This slide no longer awaits a second read."))
            _check_has_not_read(summary, name)
            if version != self.version(slide, name):
                raise CallError(_("The slide changed while this form was open: look at it again."))
            evidence = replace(evidence_of(store, stored, shown), abnormal_marks=())
            check_statement(statement, evidence, marks, stored.abnormal, False, despite_marks)
            shared = store.reviews.numbers(stored.id).shared
            read = BlindRead(
                uid=uuid.uuid4().hex,
                at=timestamp(),
                reader=name,
                clock_trusted=clock_trusted,
                statement=statement,
                evidence=evidence,
                labels=tuple(CellLabel(shared(cell), label) for cell, label in marks.items()),
                draws=summary.rereading.open_draws,
                signatures=tuple(signoff.uid for signoff in summary.standing.current),
                laboratory=store.laboratory.name,
            )
            store.second_reads.add(stored.id, Rereading(reads=(read,)))
            store.second_reads.keep_marks(stored.id, name, {})
        return read
