"""Everything that a report says about one slide, read from the store at one instant."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edge.base.records import Slide
from edge.rules.outcome import SMEAR_MM2
from edge.rules.signoff import Standing
from edge.store import reviews
from edge.store.gallery import StoredSlide, stored_slide


@dataclass(frozen=True)
class Dossier:
    """`labels` are the signed ones, by cell. Marks that nobody signed are in no report."""

    stored: StoredSlide
    standing: Standing
    labels: dict[int, str]
    received: frozenset[str]

    @property
    def slide(self) -> Slide:
        return self.stored.slide

    @property
    def abnormal_cells(self) -> list[int]:
        return [cell for cell, label in self.labels.items() if self.stored.is_abnormal(label)]


def smear_percent(slide: Slide) -> float:
    """The area examined, against the nominal area of a whole smear of its kind."""
    return min(100.0, 100 * slide.area_mm2 / SMEAR_MM2[slide.specimen])


def dossier_of(db: sqlite3.Connection, slide_id: int) -> Dossier:
    stored = stored_slide(db, slide_id)
    standing = reviews.standing(db, stored)
    labels = reviews.signed_labels(db, stored, standing.current)
    return Dossier(stored, standing, labels, reviews.received_signoffs(db, slide_id))


def dossiers_of(db: sqlite3.Connection, slide_ids: Iterable[int]) -> Iterator[Dossier]:
    return (dossier_of(db, slide_id) for slide_id in slide_ids)
