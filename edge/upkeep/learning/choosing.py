"""Choosing the boldest change that is safe on held-back slides, or refusing."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from edge.rules.outcome import ADEQUATE_CELLS, SlideRule
from edge.screening.site import AnySite, Site
from edge.upkeep.learning.doubts import look_abnormal, look_normal
from edge.upkeep.learning.fitting import Fitter
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.lines import has_priority, priority_lines
from edge.upkeep.learning.needs import Needs
from edge.upkeep.learning.proposal import Doubt, Note, Proposal, Refusal
from edge.upkeep.learning.reference_cells import Reference
from edge.upkeep.learning.trial import Trial, trial_of

FOLDS = 10
# Each is tried in turn: the weight of the bundle's lesions, and the most logits of a rise.
CAUTIONS, RISES = (1.0, 3.0, 9.0, 27.0), (1.0, 0.5, 0.0)
# A greater rise is tried first once reviewers have marked so many cells that the bundle misses.
MARKED_RISE, LEAST_MISSED_CELLS = 3.0, 10
# The shares of the abnormal cells that may lose their flags: the bundle's, and the marked ones.
MOST_REFERENCE_LOST, MOST_MARKED_LOST = 0.01, 0.02
# Abnormal slides that must stand out, or all that is learnt is that the whole site is normal.
LEAST_STANDING_OUT = 2
# Of the normal slides. With more in doubt, the rest cannot be trusted either.
MOST_DOUBTED_SHARE = 1 / 3


def _held_back(
    fitter: Fitter, taught: Sequence[KnownSlide], caution: float
) -> dict[KnownSlide, Site]:
    """For each slide, a site that learnt from the others."""
    # Sorted, so that each diagnosis is dealt evenly into the folds.
    dealt, sites = sorted(taught, key=lambda slide: slide.diagnosis.grade), {}
    for fold in (dealt[start::FOLDS] for start in range(min(FOLDS, len(dealt)))):
        others = [slide for slide in taught if slide not in fold]
        sites |= dict.fromkeys(fold, fitter.fit(others, caution, RISES[0]))
    return sites


def _scores(sites: dict[KnownSlide, Site], rise: float) -> dict[KnownSlide, np.ndarray]:
    return {s: s.scores_under(replace(site, most_raised=rise)) for s, site in sites.items()}


def _fault(trial: Trial, must_gain: bool) -> Refusal | None:
    if trial.lost_slides:
        return Refusal.LOSES_SLIDES
    limits = MOST_REFERENCE_LOST, MOST_REFERENCE_LOST, MOST_MARKED_LOST
    for change, share in zip((trial.reference, trial.restained, trial.marked), limits, strict=True):
        if -change.rise > share * change.before.of:
            return Refusal.LOSES_CELLS
    finds_more = trial.misses.rise < 0 or trial.marked.rise > 0
    is_quieter = trial.false_priorities.rise < 0 or trial.false_flags.rise < 0
    # A miss is the worse error, but is not to be bought with several false priorities.
    if trial.false_priorities.rise > -trial.misses.rise:
        return Refusal.NO_GAIN
    return None if finds_more or is_quieter or not must_gain else Refusal.NO_GAIN


def propose(
    slides: Sequence[KnownSlide], reference: Reference, rule: SlideRule, threshold: float
) -> Proposal:
    """`rule` and the flag `threshold` are the bundle's."""
    needs = Needs.of(slide.diagnosis for slide in slides)
    if not needs.met:
        return Proposal(needs, refusal=Refusal.TOO_FEW_SLIDES)
    fitter, taught = Fitter(slides, reference.learnt, threshold), list(slides)
    while True:
        sites = _held_back(fitter, taught, CAUTIONS[0])
        scores = _scores(sites, RISES[0])
        doubted = look_abnormal(scores, rule)
        taught = [slide for slide in taught if slide not in doubted]
        left, quiet = Needs.of(slide.diagnosis for slide in taught), look_normal(scores, rule)
        doubts = [Doubt(s.barcode, s.diagnosis) for s in slides if s in quiet or s not in taught]
        refused = Proposal(replace(needs, more_normal=left.more_normal), doubts=tuple(doubts))
        if needs.abnormal_slides - len(quiet) < LEAST_STANDING_OUT:
            return replace(refused, refusal=Refusal.NO_CONTRAST)
        if not left.met or left.normal_slides < (1 - MOST_DOUBTED_SHARE) * needs.normal_slides:
            return replace(refused, refusal=Refusal.DOUBTFUL_DIAGNOSES)
        if not doubted:
            break

    lesions, stain = reference.tested[reference.tested.abnormal], fitter.stain(taught)
    missed = sum(int((slide.scores[slide.marks == 1] < threshold).sum()) for slide in taught)
    rises = (MARKED_RISE,) * (missed >= LEAST_MISSED_CELLS) + RISES
    distrust, refusals = any(slide.triage_missed for slide in slides), []
    for caution in CAUTIONS:
        sites = sites if caution == CAUTIONS[0] else _held_back(fitter, taught, caution)
        fitted = fitter.fit(taught, caution, 0)
        for rise in rises:
            scores = _scores(sites, rise)
            lines = priority_lines(scores, rule)
            site = replace(fitted, most_raised=rise, lines=lines, distrusts_triage=distrust)
            # Those in doubt may be normal after all, so they count in the figures.
            scores |= {slide: slide.scores_under(site) for slide in slides if slide not in taught}
            trial = trial_of(site, scores, lesions, stain, rule, threshold)
            if not (fault := _fault(trial, must_gain=not distrust)):
                return replace(refused, site=site, trial=trial, notes=_notes(slides, site))
            refusals.append(replace(refused, refusal=fault, trial=trial))
    return refusals[0]


def _notes(slides: Sequence[KnownSlide], site: Site) -> tuple[Note, ...]:
    small = median(slide.cell_count for slide in slides) < min(ADEQUATE_CELLS.values())
    applies = {
        Note.NO_HIGH_GRADE: not any(slide.high_grade for slide in slides),
        Note.SMALL_SLIDES: small,
        Note.TRIAGE_OFF: site.distrusts_triage,
    }
    return tuple(note for note, holds in applies.items() if holds)


def loses_a_slide(site: AnySite, slides: Sequence[KnownSlide], rule: SlideRule) -> bool:
    """Whether it takes priority from an abnormal one. Without lines it never can."""
    return bool(site.lines) and any(
        has_priority(slide, slide.scores, rule, {})
        and not has_priority(slide, slide.scores_under(site), rule, site.lines)
        for slide in slides
        if slide.abnormal
    )
