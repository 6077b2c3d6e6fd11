"""Judging a slide from its tally."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from edge.base.faults import FrameFault, Oddity
from edge.base.records import Cell, Origin, Outcome, Slide, Specimen
from edge.rules.tally import Tally

# Bethesda's least counts of squamous cells.
ADEQUATE_CELLS = {Specimen.CONVENTIONAL: 8000, Specimen.LIQUID_BASED: 5000}
# Nominal, to put the area examined in proportion: a smear of 20 × 40 mm, a deposit 20 mm across.
SMEAR_MM2 = {Specimen.CONVENTIONAL: 800, Specimen.LIQUID_BASED: 314}
# The name of the sign that a slide rule has for HSIL and worse, if its bundle knows those.
HIGH_GRADE_SIGN = "high-grade"


def evidence(classes: Sequence[str], cell: Cell) -> float:
    """The members' mean belief in any of `classes`, times the finder's that there is a nucleus."""
    votes = cell.members.values()
    if not votes:
        return 0.0
    return sum([vote[name] for vote in votes for name in classes]) / len(votes) * cell.certainty


@dataclass(frozen=True)
class Sign:
    """A kind of suspicious cell: one with `evidence` for `classes` of `at_least` so much.

    Healthy material has `healthy_share` of such cells, and a healthy slide of n cells up to
    `spread` × √n more by chance. Slides differ by more than chance, so `tolerated_share` is
    allowed however large a slide is.
    """

    name: str
    classes: tuple[str, ...]
    at_least: float
    healthy_share: float
    spread: float
    tolerated_share: float

    def __post_init__(self) -> None:
        if not (0 < self.healthy_share <= self.tolerated_share < 1 and self.spread >= 0):
            raise ValueError("a share in the slide rule is out of range")
        if not (self.classes and 0 < self.at_least <= 1):
            raise ValueError("a sign of the slide rule can never be seen")

    def shown_by(self, cell: Cell) -> bool:
        return evidence(self.classes, cell) >= self.at_least

    def allowed(self, cells: int) -> float:
        by_chance = cells * self.healthy_share + self.spread * math.sqrt(cells)
        return max(by_chance, cells * self.tolerated_share)


@dataclass(frozen=True)
class SlideRule:
    """Set on validation data. Under `unusual_below`, an FMMN membership is unlike training's."""

    signs: tuple[Sign, ...]
    unusual_below: float

    def __post_init__(self) -> None:
        if not 0 < len({sign.name for sign in self.signs}) == len(self.signs):
            raise ValueError("the slide rule has no signs, or names one twice")

    @property
    def high_grade(self) -> Sign | None:
        return next((sign for sign in self.signs if sign.name == HIGH_GRADE_SIGN), None)

    def follows_site(self, sign: Sign) -> bool:
        """Whether it is of any abnormal class, so that a cell's abnormality is evidence for it."""
        return len(sign.classes) == self._most_classes

    @cached_property
    def _most_classes(self) -> int:
        return max(len(sign.classes) for sign in self.signs)

    def tally_bits(self, cell: Cell, fitted: bool = False) -> int:
        """What a cell adds to the counts, as bits: the lowest for its flag, then one a sign.

        On a slide `fitted` to its site, the signs that follow the site go by the abnormality as
        it was moved. What release 0.2.0 learnt could only add to them.
        """

        def shows(sign: Sign) -> bool:
            if not self.follows_site(sign):
                return sign.shown_by(cell)
            moved = cell.abnormality * cell.certainty >= sign.at_least
            return moved or (not fitted and sign.shown_by(cell))

        return sum(
            holds << bit for bit, holds in enumerate([cell.flagged, *map(shows, self.signs)])
        )


def smear_percent(slide: Slide) -> float:
    """The area examined, against the nominal area of a whole smear of its kind."""
    return min(100.0, 100 * slide.area_mm2 / SMEAR_MM2[slide.specimen])


def outline_percent(slide: Slide) -> int | None:
    """The area examined, against that within the smear's outline if known. Never rounded up."""
    most = 100 if slide.finished and not (slide.gaps or slide.withdrawn_count) else 99
    return min(most, int(100 * slide.area_mm2 / slide.smear_mm2)) if slide.smear_mm2 else None


def excess(tally: Tally, rule: SlideRule) -> float:
    """Suspicious cells over those allowed, by the worst sign. Above 1 a slide has priority."""
    if not tally.cells:
        return 0.0
    return max(
        tally.suspicious.get(s.name, 0) / (s.allowed(tally.cells) * tally.lines.get(s.name, 1))
        for s in rule.signs
    )


def unscanned(
    barcode: str,
    bundle: str,
    specimen: Specimen = Specimen.CONVENTIONAL,
    origin: Origin = Origin.FILES,
    learned: str | None = None,
) -> Slide:
    """A slide before its first frame."""
    return Slide(
        barcode, Outcome.INCOMPLETE, 0.0, 0, 0, 0.0, False, False, False, bundle, specimen, origin,
        learned=learned,
    )  # fmt: skip


def judged(slide: Slide, tally: Tally, rule: SlideRule) -> Slide:
    """As it stands with these counts. The score passes 0.5 where it becomes `priority-review`."""
    ratio = excess(tally, rule)
    complete = tally.finished and not tally.unreadable and not tally.too_many_gaps
    adequate = tally.squamous >= ADEQUATE_CELLS[slide.specimen] and not tally.mostly_obscured
    applies = {
        Outcome.PRIORITY_REVIEW: ratio > 1,
        Outcome.INCOMPLETE: not complete,
        Outcome.UNFAMILIAR: tally.oddity is not None,
        Outcome.INSUFFICIENT: not adequate,
        Outcome.ROUTINE_REVIEW: True,
    }
    return replace(
        with_counts(slide, tally),
        outcome=next(outcome for outcome, holds in applies.items() if holds),
        score=round(ratio / (1 + ratio), 4),
        cell_count=tally.cells,
        flagged_count=tally.flagged,
        area_mm2=round(tally.area_mm2, 4),
        complete=complete,
        adequate=adequate,
        unfamiliar=tally.oddity is not None,
        oddity=tally.oddity,
    )


def with_counts(slide: Slide, tally: Tally) -> Slide:
    """With the counts that only its tally records."""
    gaps = {fault: tally.gaps[fault] for fault in FrameFault if fault in tally.gaps}
    unread, withdrawn = len(tally.unreadable), tally.withdrawn
    return replace(
        slide,
        finished=tally.finished,
        squamous_count=tally.squamous,
        smear_mm2=tally.smear_mm2,
        gaps=gaps,
        unread_count=unread,
        withdrawn_count=withdrawn,
        swapped_count=tally.odd.get(Oddity.COLOURS_SWAPPED, 0),
    )
