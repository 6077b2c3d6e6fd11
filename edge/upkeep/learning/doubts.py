"""Noticing slides whose cells do not look like their diagnoses."""

from collections.abc import Mapping
from statistics import median

import numpy as np

from edge.rules.outcome import SlideRule
from edge.upkeep.learning.known_slide import KnownSlide

# A normal slide is doubted if it is well over the bundle's line, has several times the burden of a
# typical normal slide, and has a share of a typical abnormal slide's. That is tested once the
# others have been learnt from, and by the bundle alone: two slides that are wrong in the same way
# excuse each other, which only the second test sees through.
LEAST_RATIO, TIMES_NORMAL = 1.3, 2.5
HELD_BACK_SHARE, UNLEARNT_SHARE = 0.3, 1.0
# An abnormal slide stands out if it has priority, and more burden than this share of normal ones.
OUTRANKED_SHARE = 0.9


def _as_bad_as_abnormal(
    scores: Mapping[KnownSlide, np.ndarray], rule: SlideRule, share: float
) -> set[KnownSlide]:
    burdens = {slide: slide.burden(scores[slide], rule) for slide in scores}
    normal, abnormal = (
        median(burden for slide, burden in burdens.items() if slide.abnormal == kind)
        for kind in (False, True)
    )
    return {
        slide
        for slide, burden in burdens.items()
        if not slide.abnormal
        and burden >= max(TIMES_NORMAL * normal, share * abnormal)
        and slide.ratios(scores[slide], rule).max() > LEAST_RATIO
    }


def look_abnormal(held_back: Mapping[KnownSlide, np.ndarray], rule: SlideRule) -> set[KnownSlide]:
    """Of the normal slides. To learn from one would teach that its lesion is harmless."""
    unlearnt = {slide: slide.scores for slide in held_back}
    return _as_bad_as_abnormal(held_back, rule, HELD_BACK_SHARE) | _as_bad_as_abnormal(
        unlearnt, rule, UNLEARNT_SHARE
    )


def look_normal(held_back: Mapping[KnownSlide, np.ndarray], rule: SlideRule) -> set[KnownSlide]:
    """Of the slides with lesions: those that have no priority, with or without learning."""
    return {
        slide
        for slide, scores in held_back.items()
        if slide.has_lesion
        and max(slide.ratios(s, rule).max() for s in (scores, slide.scores)) <= 1
    }


def stand_out(held_back: Mapping[KnownSlide, np.ndarray], rule: SlideRule) -> set[KnownSlide]:
    """Of the abnormal slides. They show that more was learnt than that the whole site is normal."""
    burdens = {slide: slide.burden(scores, rule) for slide, scores in held_back.items()}
    normal = np.quantile([burdens[s] for s in burdens if not s.abnormal], OUTRANKED_SHARE)
    return {
        slide
        for slide, scores in held_back.items()
        if slide.abnormal and burdens[slide] > normal and slide.ratios(scores, rule).max() > 1
    }
