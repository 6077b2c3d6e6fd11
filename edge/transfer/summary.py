"""Everything that a report says about one slide, read from the store at one instant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from edge.base.records import Slide
from edge.rules.bethesda import Result
from edge.rules.marks import CellKey
from edge.rules.second_reads import BlindRead, Rereading, Stage
from edge.rules.signoff import Signoff, Standing
from edge.store.records import StoredSlide
from edge.store.store import Store


@dataclass(frozen=True)
class SlideSummary:
    """`labels` are the signed ones, by cell. Marks that nobody signed are in no report.

    `received` has the uids of the sign-offs that were made away from the scan. `laboratory` is
    the one that signed, or else the one that keeps this store.
    """

    stored: StoredSlide
    standing: Standing
    labels: dict[CellKey, str]
    received: frozenset[str]
    laboratory: str
    rereading: Rereading = field(default_factory=Rereading)

    @property
    def slide(self) -> Slide:
        return self.stored.slide

    @property
    def reference(self) -> Result | None:
        """The known diagnosis that makes it a reference slide. No report may give that."""
        return self.stored.reference_diagnosis(self.standing)

    @property
    def diagnosis(self) -> Result | None:
        """To learn from: the signed result that stands, or else a reference slide's diagnosis.

        A slide that is signed NILM and known to be abnormal teaches nothing.
        """
        if not (final := self.standing.final):
            return self.reference
        known = self.stored.known.result(self.stored.history)
        missed = final.statement.result is Result.NILM and known not in (None, Result.NILM)
        return None if missed else final.statement.result

    @property
    def second_read(self) -> Stage | None:
        return self.rereading.stage(self.standing)

    @property
    def second_reads(self) -> tuple[BlindRead, ...]:
        """No report may give the blind reads of a reference slide."""
        return self.rereading.second_reads(self.standing)

    @property
    def first_reads(self) -> list[Signoff]:
        """The signatures that its second reads were checks of."""
        uids = {uid for read in self.second_reads for uid in read.signatures}
        return [signoff for signoff in self.standing.history if signoff.uid in uids]

    @property
    def scanned(self) -> bool:
        """Not so if it was signed with no frames, as a rejected specimen is."""
        return bool(self.stored.frames) or not self.standing.state.final

    @property
    def corrected_since_signing(self) -> bool:
        known = {uid for signoff in self.standing.current for uid in signoff.evidence.corrections}
        corrections = self.stored.history.corrections
        return bool(self.standing.current) and any(c.uid not in known for c in corrections)

    @property
    def abnormal_cells(self) -> list[CellKey]:
        """The gravest first."""
        grades = {cell: self.stored.grade_of(label) for cell, label in self.labels.items()}
        return sorted(filter(grades.__getitem__, grades), key=grades.__getitem__, reverse=True)


def summary_of(store: Store, slide_id: int) -> SlideSummary:
    with store.snapshot():
        stored = store.slides.stored(slide_id)
        standing = store.reviews.standing(stored)
        labels = store.reviews.signed_labels(stored, standing.current)
        received = frozenset(
            each.signoff.uid
            for each in store.reviews.signoffs(slide_id)
            if (each.received if each.signoff.elsewhere is None else each.signoff.elsewhere)
        )
        laboratory = (standing.final and standing.final.laboratory) or store.laboratory.name
        rereading = store.second_reads.of_slide(slide_id)
    return SlideSummary(stored, standing, labels, received, laboratory, rereading)


def summaries_of(store: Store, slide_ids: Iterable[int]) -> Iterator[SlideSummary]:
    return (summary_of(store, slide_id) for slide_id in slide_ids)
