"""Noticing slides whose cells do not look like their diagnoses."""

from collections.abc import Mapping
from statistics import median

import numpy as np

from edge.rules.outcome import SlideRule
from edge.upkeep.learning.known_slide import KnownSlide

# A normal slide is doubted if it has priority, with this share of a typical abnormal slide's
# burden: once the others have been learnt from, or by the bundle alone. Two slides that are wrong
# in the same way excuse each other, which only the second test sees through.
HELD_BACK_SHARE, UNLEARNT_SHARE = 0.3, 1.0


def _as_bad_as_abnormal(
    scores: Mapping[KnownSlide, np.ndarray], rule: SlideRule, share: float
) -> set[KnownSlide]:
    burdens = {slide: slide.burden(scores[slide], rule) for slide in scores}
    typical = median(burden for slide, burden in burdens.items() if slide.abnormal)
    return {
        slide
        for slide, burden in burdens.items()
        if not slide.abnormal
        and burden >= share * typical
        and slide.ratios(scores[slide], rule).max() > 1
    }


def look_abnormal(held_back: Mapping[KnownSlide, np.ndarray], rule: SlideRule) -> set[KnownSlide]:
    """Of the normal slides. To learn from one would teach that its lesion is harmless."""
    unlearnt = {slide: slide.scores for slide in held_back}
    return _as_bad_as_abnormal(held_back, rule, HELD_BACK_SHARE) | _as_bad_as_abnormal(
        unlearnt, rule, UNLEARNT_SHARE
    )


def look_normal(held_back: Mapping[KnownSlide, np.ndarray], rule: SlideRule) -> set[KnownSlide]:
    """Of the abnormal slides: those that have no priority, with or without learning."""
    return {
        slide
        for slide, scores in held_back.items()
        if slide.abnormal and max(slide.ratios(s, rule).max() for s in (scores, slide.scores)) <= 1
    }
