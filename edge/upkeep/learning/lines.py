"""Setting a site's priority lines, from how its slides fared when they were held back."""

from collections.abc import Mapping

import numpy as np

from edge.rules.outcome import SlideRule
from edge.upkeep.learning.known_slide import KnownSlide

# As multiples of the bundle's lines. None rises unless a high-grade slide vouches for that.
LOWEST, HIGHEST = 0.7, 2.0
# A line is to clear this share of the normal slides, and to pass any slide by this factor.
NORMAL_SHARE, CLEARANCE = 0.9, 1.25


def priority_lines(scores: Mapping[KnownSlide, np.ndarray], rule: SlideRule) -> dict[str, float]:
    """Above the normal slides, unless that would cost an abnormal slide its priority."""
    normal = [slide for slide in scores if not slide.abnormal]
    ratios = {slide: slide.ratios(scores[slide], rule) for slide in scores}
    top = np.quantile([ratios[slide] for slide in normal], NORMAL_SHARE, axis=0)
    # Small slides are allowed much for chance. Together they show what a whole one would have.
    counts = sum(slide.counts(scores[slide], rule) for slide in normal) + 1
    cells = sum(slide.cell_count for slide in normal)
    top = np.maximum(top, counts / np.array([sign.tolerated_share * cells for sign in rule.signs]))
    # A lesion unlike those taught is not raised, and shows only in the signs that need less
    # evidence. So those lines come as low as the normal slides let them.
    following = sorted(filter(rule.follows_site, rule.signs), key=lambda sign: sign.at_least)
    fainter = following[:-1] or following
    lines = np.array([LOWEST if sign in fainter else 1.0 for sign in rule.signs])
    if any(slide.high_grade for slide in scores):
        lines = (CLEARANCE * top).clip(lines, HIGHEST)
    for slide in scores:
        if slide.abnormal and ratios[slide].max() > LOWEST:
            best = int((ratios[slide] / lines).argmax())
            had_priority = slide.ratios(slide.scores, rule).max() > 1
            if had_priority or ratios[slide][best] > top[best]:
                lines[best] = min(lines[best], max(LOWEST, ratios[slide][best] / CLEARANCE))
    return {sign.name: round(float(line), 3) for sign, line in zip(rule.signs, lines, strict=True)}


def has_priority(
    slide: KnownSlide, scores: np.ndarray, rule: SlideRule, lines: Mapping[str, float]
) -> bool:
    return bool((slide.ratios(scores, rule) > [lines.get(s.name, 1) for s in rule.signs]).any())


def loses_priority(
    slide: KnownSlide, scores: np.ndarray, rule: SlideRule, lines: Mapping[str, float]
) -> bool:
    """Whether it is abnormal, and has priority only by the bundle alone."""
    had = slide.abnormal and has_priority(slide, slide.scores, rule, {})
    return had and not has_priority(slide, scores, rule, lines)
