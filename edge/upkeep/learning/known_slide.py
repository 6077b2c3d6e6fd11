"""A slide whose diagnosis is known, as learning sees it, and how it would fare under a site."""

from dataclasses import dataclass

import numpy as np

from edge.rules.bethesda import Result
from edge.rules.outcome import SlideRule
from edge.screening.site import AnySite, shifted
from edge.upkeep.learning.needs import Grade


@dataclass(frozen=True, eq=False)
class KnownSlide:
    """The arrays have a row for each sampled cell, which `stands_for` so many of the slide's.

    Those that triage cleared are only in `cell_count`, and one that the finder missed stands for
    none. `scores` and `signs` (cells, signs) are by the bundle alone. `marks` are 1 where a
    reviewer signed the cell as abnormal, 0 as anything else, and NaN where nobody did.
    `triage_missed` says that triage would clear a cell that was signed as abnormal.
    """

    barcode: str
    diagnosis: Result
    cell_count: int
    features: np.ndarray
    memberships: np.ndarray
    scores: np.ndarray
    least_scores: np.ndarray
    certainties: np.ndarray
    signs: np.ndarray
    stands_for: np.ndarray
    marks: np.ndarray
    triage_missed: bool = False
    uid: str = ""

    @property
    def abnormal(self) -> bool:
        return self.diagnosis is not Result.NILM

    @property
    def has_lesion(self) -> bool:
        """ASC-US may well show none."""
        return self.diagnosis.grade > Result.ASC_US.grade

    @property
    def high_grade(self) -> bool:
        return Grade.of(self.diagnosis) is Grade.HIGH

    def scores_under(self, site: AnySite) -> np.ndarray:
        moved = shifted(self.scores, site.shifts(self.features, self.memberships))
        return np.asarray(np.maximum(moved, self.least_scores))

    def counts(self, scores: np.ndarray, rule: SlideRule) -> np.ndarray:
        """Of the cells that show each sign, as `SlideRule.tally_bits` counts on a fitted slide."""
        shown = [
            scores * self.certainties >= sign.at_least if rule.follows_site(sign) else plain
            for sign, plain in zip(rule.signs, self.signs.T, strict=True)
        ]
        return np.asarray(np.array(shown) @ self.stands_for)

    def ratios(self, scores: np.ndarray, rule: SlideRule) -> np.ndarray:
        """Each sign's count, over what the bundle allows. With any above 1 it has priority."""
        allowed = [sign.allowed(self.cell_count) for sign in rule.signs]
        return np.asarray(self.counts(scores, rule) / allowed)

    def burden(self, scores: np.ndarray, rule: SlideRule) -> float:
        """Its worst ratio if it were very large, by which slides of any sizes can be compared."""
        tolerated = [sign.tolerated_share * self.cell_count for sign in rule.signs]
        # Less one, so that a single cell on a small slide is no heavy burden.
        return float(((self.counts(scores, rule) - 1) / tolerated).max().clip(0))
