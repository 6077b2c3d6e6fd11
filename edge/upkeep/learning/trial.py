"""The figures of a change: how it fares on held-back slides and on the bundle's own cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from edge.rules.outcome import SlideRule
from edge.rules.rates import Rate
from edge.screening.site import Site, shifted
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.lines import has_priority
from edge.upkeep.learning.reference_cells import ReferenceCells


@dataclass(frozen=True)
class Change:
    """`before` is by the bundle alone."""

    before: Rate
    after: Rate

    @property
    def rise(self) -> int:
        return self.after.count - self.before.count

    def loses(self, share: float) -> bool:
        """Whether the count falls by more than that share of all that were tried."""
        return -self.rise > share * self.before.of


@dataclass(frozen=True)
class Trial:
    """Of normal slides, the `false_priorities`, and of their cells the `false_flags`.

    Of abnormal slides, the `misses`, which get no priority. The rest count abnormal cells that
    have their flags: those that reviewers `marked`, the bundle's `reference` cells, and those
    `restained` to look like the site's. `slides` has the uids of all that were used.
    """

    normal_slides: int
    abnormal_slides: int
    false_priorities: Change
    misses: Change
    high_grade_misses: Change
    false_flags: Change
    marked: Change
    reference: Change
    restained: Change
    slides: tuple[str, ...] = ()


def _change(before: Sequence[bool] | np.ndarray, after: Sequence[bool] | np.ndarray) -> Change:
    return Change(*(Rate.counted(int(np.sum(hits)), len(hits)) for hits in (before, after)))


def marked_cells(scores: Mapping[KnownSlide, np.ndarray], threshold: float) -> Change:
    before = [score >= threshold for s in scores for score in s.scores[s.marks == 1]]
    after = [score >= threshold for s in scores for score in scores[s][s.marks == 1]]
    return _change(before, after)


def _false_flags(scores: Mapping[KnownSlide, np.ndarray], threshold: float) -> Rate:
    """Slides differ by more than chance, and the interval is widened by as much as they do."""
    normal = [slide for slide in scores if not slide.abnormal]
    flags = np.array([(scores[slide] >= threshold) @ slide.stands_for for slide in normal])
    cells = np.array([slide.cell_count for slide in normal])
    share = flags.sum() / cells.sum()
    variance = np.square(flags - share * cells).sum() / cells.sum() ** 2
    variance *= len(normal) / max(1, len(normal) - 1)
    trials = max(len(normal), int(share * (1 - share) / variance)) if variance else None
    return Rate.counted(float(flags.sum()), int(cells.sum()), trials)


def _kept(cells: ReferenceCells, site: Site, threshold: float) -> Change:
    """As if no rule held any of them up, which errs toward refusing."""
    after = shifted(cells.scores, site.shifts(cells.features, np.ones(len(cells.scores))))
    return _change(cells.scores >= threshold, after >= threshold)


def trial_of(
    site: Site,
    held_back: Mapping[KnownSlide, np.ndarray],
    lesions: ReferenceCells,
    stain: np.ndarray,
    rule: SlideRule,
    threshold: float,
) -> Trial:
    """`held_back` has each slide's scores under a site that did not learn from it."""
    unlearnt = {slide: slide.scores for slide in held_back}
    was = np.array([has_priority(slide, slide.scores, rule, {}) for slide in held_back])
    now = np.array([has_priority(s, scores, rule, site.lines) for s, scores in held_back.items()])
    abnormal = np.array([slide.abnormal for slide in held_back])
    high_grade = np.array([slide.high_grade for slide in held_back])
    return Trial(
        normal_slides=int((~abnormal).sum()),
        abnormal_slides=int(abnormal.sum()),
        false_priorities=_change(was[~abnormal], now[~abnormal]),
        misses=_change(~was[abnormal], ~now[abnormal]),
        high_grade_misses=_change(~was[high_grade], ~now[high_grade]),
        false_flags=Change(_false_flags(unlearnt, threshold), _false_flags(held_back, threshold)),
        marked=marked_cells(held_back, threshold),
        reference=_kept(lesions, site, threshold),
        restained=_kept(lesions.restained(stain), site, threshold),
        slides=tuple(sorted(slide.uid for slide in held_back)),
    )
