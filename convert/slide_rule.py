"""Deriving the slide rule from validation data: which cells count, and how many are too many."""

import re
from collections.abc import Sequence

import numpy as np

from convert.classes import class_key
from convert.datasets import Dataset
from convert.scored_fields import ScoredField, score_field
from edge.outcome import Sign, SlideRule, evidence
from edge.records import Cell, Verdict
from edge.screener import Screener

# The scantiest disease that each sign is set to show, as a share of a slide's cells. Low-grade
# cells are far harder to tell from reactive ones, so it takes more of them.
HIGH_GRADE_SHARE = 0.01
ABNORMAL_SHARE = 0.05
UNUSUAL_SHARE = 0.05
# Chance alone takes a healthy slide past this many standard deviations one time in ten.
DEVIATIONS = 1.28
# Each score is smeared by this much, so that a threshold does not hang on one validation cell.
SMOOTHING = 0.02
THRESHOLDS = np.linspace(0.05, 0.99, 95)
# The default finder's median for a labelled nucleus. It stands in where there are no fields.
TYPICAL_CERTAINTY = 0.7
# Not ASC-H, the class of doubt: with it, fewer validation HSIL cells outrank every healthy one.
_HIGH_GRADE = re.compile(r"hsil|scc|(moderate|severe)dysplastic|carcinomainsitu|malignant")


def _as_fields(data: Dataset, verdicts: Sequence[Verdict]) -> list[ScoredField]:
    groups: dict[str, list[tuple[str, Cell]]] = {}
    for group, label, verdict in zip(data.groups, data.labels, verdicts, strict=True):
        groups.setdefault(group, []).append((label, Cell(0, 0, verdict, TYPICAL_CERTAINTY)))
    return [ScoredField(tuple(cell for _, cell in cells), (*cells,)) for cells in groups.values()]


def _share_above(scores: Sequence[float]) -> np.ndarray:
    """For each of `THRESHOLDS`."""
    above = (1 + np.tanh(np.subtract.outer(scores, THRESHOLDS) / (2 * SMOOTHING))) / 2
    return np.asarray(above.mean(axis=0) if len(scores) else np.zeros(len(THRESHOLDS)))


def fit_sign(
    name: str,
    classes: tuple[str, ...],
    healthy: Sequence[Sequence[float]],
    diseased: Sequence[float],
    disease_share: float,
) -> Sign:
    """From the evidence of healthy cells, field by field, and of diseased ones.

    A count's square root varies alike whatever its mean. On that scale the threshold is the one
    that sets healthy and diseased slides furthest apart, and the tolerated share lies midway.
    """
    scores = [score for field in healthy for score in field]
    # Half a cell is added, since none seen among a few hundred does not mean none in thousands.
    healthy_share = (_share_above(scores) * len(scores) + 0.5) / (len(scores) + 1)
    low = np.sqrt(healthy_share)
    high = np.sqrt(healthy_share + disease_share * _share_above(diseased) * (1 - healthy_share))
    best = int((high - low).argmax())
    # False alarms come in clumps, which widens chance by the mean size of an alarm's clump.
    alarms = np.array([sum(score >= THRESHOLDS[best] for score in field) for field in healthy])
    clumping = max(1, (alarms**2).sum() / max(1, alarms.sum()))
    return Sign(
        name=name,
        classes=classes,
        at_least=round(float(THRESHOLDS[best]), 2),
        healthy_share=float(healthy_share[best]),
        spread=float(DEVIATIONS * np.sqrt(clumping) * low[best]),
        tolerated_share=float(max(((low[best] + high[best]) / 2) ** 2, healthy_share[best])),
    )


def derive_slide_rule(
    screener: Screener, validation: Dataset, verdicts: Sequence[Verdict], um_per_px: float
) -> SlideRule:
    """`verdicts` are those of the labelled cells. They stand in for what the fields lack."""
    abnormal = screener.bundle.manifest.abnormal
    fields = [score_field(screener, field, um_per_px) for field in validation.fields]
    stand_ins = _as_fields(validation, verdicts)
    healthy = [field.healthy(abnormal) for field in fields]
    if not any(healthy):
        healthy = [field.healthy(abnormal) for field in stand_ins]

    def diseased(among: Sequence[ScoredField], classes: tuple[str, ...]) -> list[float]:
        cells = [cell for field in among for label, cell in field.labelled if label in classes]
        return [evidence(classes, cell) if cell else 0.0 for cell in cells]

    high_grade = tuple(name for name in abnormal if _HIGH_GRADE.fullmatch(class_key(name)))
    wanted = [("high-grade", high_grade, HIGH_GRADE_SHARE), ("abnormal", abnormal, ABNORMAL_SHARE)]
    # Where the classes do not tell grades apart, any abnormal cell may be high-grade.
    if not (diseased(stand_ins, high_grade) and high_grade != abnormal):
        wanted = [("abnormal", abnormal, HIGH_GRADE_SHARE)]
    signs = (
        fit_sign(
            name,
            classes,
            [[evidence(classes, cell) for cell in field] for field in healthy],
            diseased(fields, classes) or diseased(stand_ins, classes),
            share,
        )
        for name, classes, share in wanted
    )
    memberships = [verdict.fmmn.membership for verdict in verdicts if verdict.fmmn]
    return SlideRule(tuple(signs), float(np.quantile(memberships, UNUSUAL_SHARE)))
