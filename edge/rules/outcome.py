"""Judging a slide from running counts of its frames and cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from edge.base.faults import MAX_OBSCURED_SHARE, FrameFault, Oddity
from edge.base.records import Cell, Frame, Origin, Outcome, Slide, Specimen, Status

# Bethesda's least counts of squamous cells.
ADEQUATE_CELLS = {Specimen.CONVENTIONAL: 8000, Specimen.LIQUID_BASED: 5000}
# Nominal, to put the area examined in proportion: a smear of 20 × 40 mm, a deposit 20 mm across.
SMEAR_MM2 = {Specimen.CONVENTIONAL: 800, Specimen.LIQUID_BASED: 314}
# A slide is unfamiliar if this share of its fields is odd in one way, or of its cells unusual.
UNFAMILIAR_SHARE = 0.5
# Fewer judged cells than this can all be unusual by chance.
LEAST_UNUSUAL_CELLS = 10


def evidence(classes: Sequence[str], cell: Cell) -> float:
    """The members' mean belief in any of `classes`, times the finder's that there is a nucleus."""
    votes = cell.members.values()
    belief = sum(vote[name] for vote in votes for name in classes) / max(1, len(votes))
    return belief * cell.certainty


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

    def tally_bits(self, cell: Cell) -> int:
        """What a cell adds to the counts, as bits: the lowest for its flag, then one a sign.

        An abnormality that the site's learning has raised counts toward the signs of any abnormal
        class. One that it has lowered takes nothing away, so learning never costs a priority.
        """
        widest = max(len(sign.classes) for sign in self.signs)
        raised = cell.abnormality * cell.certainty
        shown = [cell.flagged] + [
            sign.shown_by(cell) or (len(sign.classes) == widest and raised >= sign.at_least)
            for sign in self.signs
        ]
        return sum(holds << bit for bit, holds in enumerate(shown))


@dataclass(frozen=True)
class Tally:
    """`suspicious` counts cells by sign, and `odd` fields by how they are unfamiliar.

    Of the cells `judged` by the members, the FMMN found some `unusual`. `unreadable` names the
    sources not yet read.
    """

    cells: int = 0
    flagged: int = 0
    suspicious: dict[str, int] = field(default_factory=dict)
    judged: int = 0
    unusual: int = 0
    odd: dict[Oddity, int] = field(default_factory=dict)
    fields: int = 0
    obscured: int = 0
    unreadable: tuple[str, ...] = ()
    area_mm2: float = 0.0
    finished: bool = False

    @property
    def mostly_obscured(self) -> bool:
        return self.obscured > MAX_OBSCURED_SHARE * (self.obscured + self.fields)

    @property
    def oddity(self) -> Oddity | None:
        """Why the slide is unfamiliar, if it is."""
        for oddity in Oddity:
            if self.odd.get(oddity, 0) > UNFAMILIAR_SHARE * self.fields:
                return oddity
        odd_cells = self.unusual > max(UNFAMILIAR_SHARE * self.judged, LEAST_UNUSUAL_CELLS)
        return Oddity.UNUSUAL_CELLS if odd_cells else None

    def plus(
        self,
        frame: Frame,
        bits: Sequence[int],
        area_mm2: float,
        rule: SlideRule,
        oddities: Sequence[Oddity] = (),
    ) -> "Tally":
        """`bits` are the `tally_bits` of its cells, less any that an earlier look has counted."""
        counted = [cell for cell in frame.cells if not cell.second_look]
        memberships = [verdict.fmmn.membership for verdict in counted if verdict.fmmn]
        unreadable = [source for source in self.unreadable if source != frame.source]
        return replace(
            self,
            cells=self.cells + len(counted),
            flagged=self.flagged + sum(of_cell & 1 for of_cell in bits),
            suspicious={
                sign.name: self.suspicious.get(sign.name, 0) + sum(b >> bit & 1 for b in bits)
                for bit, sign in enumerate(rule.signs, 1)
            },
            judged=self.judged + len(memberships),
            unusual=self.unusual + sum(value < rule.unusual_below for value in memberships),
            odd=self.odd | {oddity: self.odd.get(oddity, 0) + 1 for oddity in oddities},
            fields=self.fields + (frame.status is Status.SCREENED),
            obscured=self.obscured + (frame.fault is FrameFault.OBSCURED),
            unreadable=(*unreadable, *[frame.source] * (frame.status is Status.UNREADABLE)),
            area_mm2=self.area_mm2 + area_mm2,
        )


def smear_percent(slide: Slide) -> float:
    """The area examined, against the nominal area of a whole smear of its kind."""
    return min(100.0, 100 * slide.area_mm2 / SMEAR_MM2[slide.specimen])


def excess(tally: Tally, rule: SlideRule) -> float:
    """Suspicious cells over those allowed, by the worst sign. Above 1 a slide has priority."""
    if not tally.cells:
        return 0.0
    return max(tally.suspicious.get(s.name, 0) / s.allowed(tally.cells) for s in rule.signs)


def judge_slide(
    barcode: str,
    bundle: str,
    tally: Tally,
    rule: SlideRule,
    specimen: Specimen = Specimen.CONVENTIONAL,
    origin: Origin = Origin.FILES,
    learned: str | None = None,
) -> Slide:
    """The score passes 0.5 where a slide becomes `priority-review`."""
    ratio = excess(tally, rule)
    complete = tally.finished and not tally.unreadable
    adequate = tally.cells >= ADEQUATE_CELLS[specimen] and not tally.mostly_obscured
    unfamiliar = tally.oddity is not None
    applies = {
        Outcome.PRIORITY_REVIEW: ratio > 1,
        Outcome.INCOMPLETE: not complete,
        Outcome.UNFAMILIAR: unfamiliar,
        Outcome.INSUFFICIENT: not adequate,
        Outcome.ROUTINE_REVIEW: True,
    }
    return Slide(
        barcode=barcode,
        outcome=next(outcome for outcome, holds in applies.items() if holds),
        score=round(ratio / (1 + ratio), 4),
        cell_count=tally.cells,
        flagged_count=tally.flagged,
        area_mm2=round(tally.area_mm2, 4),
        complete=complete,
        adequate=adequate,
        unfamiliar=unfamiliar,
        bundle=bundle,
        specimen=specimen,
        origin=origin,
        oddity=tally.oddity,
        learned=learned,
    )
