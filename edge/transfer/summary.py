"""Everything that a report says about one slide, read from the store at one instant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edge.base.records import Slide
from edge.rules.signoff import Standing
from edge.store.records import StoredSlide
from edge.store.store import Store


@dataclass(frozen=True)
class SlideSummary:
    """`labels` are the signed ones, by cell. Marks that nobody signed are in no report.

    `received` has the uids of the sign-offs that were made in another store.
    """

    stored: StoredSlide
    standing: Standing
    labels: dict[int, str]
    received: frozenset[str]

    @property
    def slide(self) -> Slide:
        return self.stored.slide

    @property
    def corrected_since_signing(self) -> bool:
        known = {uid for signoff in self.standing.current for uid in signoff.evidence.corrections}
        corrections = self.stored.history.corrections
        return bool(self.standing.current) and any(c.uid not in known for c in corrections)

    @property
    def abnormal_cells(self) -> list[int]:
        return [cell for cell, label in self.labels.items() if self.stored.is_abnormal(label)]


def summary_of(store: Store, slide_id: int) -> SlideSummary:
    with store.snapshot():
        stored = store.slides.stored(slide_id)
        standing = store.reviews.standing(stored)
        labels = store.reviews.signed_labels(stored, standing.current)
        received = (each.signoff.uid for each in store.reviews.signoffs(slide_id) if each.received)
    return SlideSummary(stored, standing, labels, frozenset(received))


def summaries_of(store: Store, slide_ids: Iterable[int]) -> Iterator[SlideSummary]:
    return (summary_of(store, slide_id) for slide_id in slide_ids)
