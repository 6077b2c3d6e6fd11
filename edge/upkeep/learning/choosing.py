"""Choosing the boldest change that is safe on held-back slides, or refusing."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from edge.rules.outcome import ADEQUATE_CELLS, SlideRule
from edge.screening.site import AnySite, Site
from edge.upkeep.learning.doubts import look_abnormal, look_normal, stand_out
from edge.upkeep.learning.fitting import Fitter
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.lines import has_priority, loses_priority, priority_lines
from edge.upkeep.learning.needs import Needs
from edge.upkeep.learning.proposal import Doubt, Note, Proposal, Refusal
from edge.upkeep.learning.reference_cells import Reference
from edge.upkeep.learning.trial import Trial, marked_cells, trial_of

FOLDS = 10
# Each is tried in turn: the weight of the bundle's lesions, and the most logits of a rise.
CAUTIONS, RISES = (1.0, 3.0, 9.0), (0.75, 0.4, 0.0)
# Greater rises come first where the bundle is too quiet for the site: where it misses so many
# marked cells, or this share of the slides with lesions.
GREATER_RISES, MISSED_CELLS, MISSED_SHARE = (3.0, 1.5), 10, 0.5
# The shares of the abnormal cells that may lose their flags: the bundle's, and the marked ones.
MOST_REFERENCE_LOST, MOST_MARKED_LOST = 0.01, 0.02
# Where the bundle gives priority freely, some faint slides have it by luck. So this share of the
# low-grade slides may lose it, which is none of fewer than ten. No high-grade slide ever may.
MOST_LOW_GRADE_LOST = 0.1
# Abnormal slides that must stand out: so many, and over this share of those with lesions.
LEAST_STANDING_OUT, SHARE_STANDING_OUT = 2, 0.5
# With a greater share of the slides in doubt, the other diagnoses cannot be trusted either.
MOST_DOUBTED_SHARE = 0.2


def _rises(slides: Sequence[KnownSlide], rule: SlideRule, threshold: float) -> tuple[float, ...]:
    cells = sum(int((slide.scores[slide.marks == 1] < threshold).sum()) for slide in slides)
    missed = [not has_priority(s, s.scores, rule, {}) for s in slides if s.has_lesion]
    too_quiet = cells >= MISSED_CELLS or sum(missed) >= max(1, MISSED_SHARE * len(missed))
    return GREATER_RISES * too_quiet + RISES


def _held_back(
    fitter: Fitter, taught: Sequence[KnownSlide], caution: float
) -> dict[KnownSlide, Site]:
    """For each slide, a site that learnt from the others."""
    # Sorted, so that each diagnosis is dealt evenly into the folds.
    dealt = sorted(taught, key=lambda slide: slide.diagnosis.grade)
    sites: dict[KnownSlide, Site] = {}
    for fold in (dealt[start::FOLDS] for start in range(min(FOLDS, len(dealt)))):
        others = [slide for slide in taught if slide not in fold]
        sites |= dict.fromkeys(fold, fitter.fit(others, caution))
    return sites


def _scores(sites: dict[KnownSlide, Site], rise: float) -> dict[KnownSlide, np.ndarray]:
    return {s: s.scores_under(replace(site, most_raised=rise)) for s, site in sites.items()}


def _too_many(lost: Sequence[KnownSlide], slides: Sequence[KnownSlide]) -> bool:
    low_grade = sum(slide.abnormal and not slide.high_grade for slide in slides)
    return any(slide.high_grade for slide in lost) or len(lost) > MOST_LOW_GRADE_LOST * low_grade


def _fault(trial: Trial, must_gain: bool) -> Refusal | None:
    of_bundle = (cells.loses(MOST_REFERENCE_LOST) for cells in (trial.reference, trial.restained))
    if any(of_bundle) or trial.marked.loses(MOST_MARKED_LOST):
        return Refusal.LOSES_CELLS
    finds_more = trial.misses.rise < 0 or trial.marked.rise > 0
    is_quieter = trial.false_priorities.rise < 0 or trial.false_flags.rise < 0
    # A miss is the worse error, but each that is cured buys only one false priority.
    if trial.false_priorities.rise > -trial.misses.rise:
        return Refusal.NO_GAIN
    return None if finds_more or is_quieter or not must_gain else Refusal.NO_GAIN


def _trusted(
    fitter: Fitter, slides: Sequence[KnownSlide], rule: SlideRule, rise: float
) -> tuple[dict[KnownSlide, Site], Proposal]:
    """The slides that may be learnt from, each held back. The proposal says what is in doubt."""
    needs, taught = Needs.of(slide.diagnosis for slide in slides), list(slides)
    while True:  # Leaving one out can expose another that it excused.
        sites = _held_back(fitter, taught, CAUTIONS[0])
        scores = _scores(sites, rise)
        doubted, quiet = look_abnormal(scores, rule), look_normal(scores, rule)
        taught = [slide for slide in taught if slide not in doubted]
        left = Needs.of(slide.diagnosis for slide in taught)
        doubts = [Doubt(s.barcode, s.diagnosis) for s in slides if s in quiet or s not in taught]
        found = Proposal(replace(needs, more_normal=left.more_normal), doubts=tuple(doubts))
        if not (doubted and left.met):
            break
    if not left.met or len(doubts) > MOST_DOUBTED_SHARE * len(slides):
        return sites, replace(found, refusal=Refusal.DOUBTFUL_DIAGNOSES)
    count, lesions = len(stand_out(scores, rule)), sum(slide.has_lesion for slide in slides)
    if count < LEAST_STANDING_OUT or count <= SHARE_STANDING_OUT * lesions:
        return sites, replace(found, refusal=Refusal.NO_CONTRAST)
    return sites, found


def propose(
    slides: Sequence[KnownSlide], reference: Reference, rule: SlideRule, threshold: float
) -> Proposal:
    """`rule` and the flag `threshold` are the bundle's."""
    if not (needs := Needs.of(slide.diagnosis for slide in slides)).met:
        return Proposal(needs, refusal=Refusal.TOO_FEW_SLIDES)
    fitter, rises = Fitter(slides, reference.learnt, threshold), _rises(slides, rule, threshold)
    sites, found = _trusted(fitter, slides, rule, rises[0])
    if found.refusal:
        return found
    taught = [slide for slide in slides if slide in sites]
    lesions, stain = reference.tested[reference.tested.abnormal], fitter.stain(taught)
    distrust, refused = any(slide.triage_missed for slide in slides), []
    for caution in CAUTIONS:
        sites = sites if caution == CAUTIONS[0] else _held_back(fitter, taught, caution)
        fitted = fitter.fit(taught, caution)
        for rise in rises:
            scores = _scores(sites, rise)
            lines = priority_lines(scores, rule)
            site = replace(fitted, most_raised=rise, lines=lines, distrusts_triage=distrust)
            # Those in doubt may be normal after all, so they count in the figures.
            scores |= {slide: slide.scores_under(site) for slide in slides if slide not in sites}
            trial = trial_of(site, scores, lesions, stain, rule, threshold)
            lost = [slide for slide in slides if loses_priority(slide, scores[slide], rule, lines)]
            tried = replace(found, trial=trial, lost=tuple(slide.barcode for slide in lost))
            fault = Refusal.LOSES_SLIDES if _too_many(lost, slides) else _fault(trial, not distrust)
            if not fault:
                return replace(tried, site=site, notes=_notes(slides, site))
            refused.append(replace(tried, refusal=fault))
    return refused[0]


def _notes(slides: Sequence[KnownSlide], site: Site) -> tuple[Note, ...]:
    small = median(slide.cell_count for slide in slides) < min(ADEQUATE_CELLS.values())
    applies = {
        Note.NO_HIGH_GRADE: not any(slide.high_grade for slide in slides),
        Note.SMALL_SLIDES: small,
        Note.TRIAGE_OFF: site.distrusts_triage,
    }
    return tuple(note for note, holds in applies.items() if holds)


def is_unsafe(
    site: AnySite, slides: Sequence[KnownSlide], rule: SlideRule, threshold: float
) -> bool:
    """Whether a version costs more than a new one may. Without lines it costs no priority."""
    scores = {slide: slide.scores_under(site) for slide in slides}
    lost = [s for s in slides if site.lines and loses_priority(s, scores[s], rule, site.lines)]
    return _too_many(lost, slides) or marked_cells(scores, threshold).loses(MOST_MARKED_LOST)
