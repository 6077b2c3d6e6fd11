"""Deriving the slide rule from validation data: which cells count, and how many are too many."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from convert.data.classes import class_key, is_high_grade
from convert.data.datasets import Dataset, Field
from convert.data.partly_labelled import PartlyLabelledField, Use
from convert.evaluation.scored_fields import ScoredField, score_field
from convert.tuning.faint_sign import Evidence, faint_sign
from edge.base.records import Cell, Verdict
from edge.rules.fusion import sigmoid
from edge.rules.outcome import HIGH_GRADE_SIGN, Sign, SlideRule, evidence
from edge.screening.screener import Screener


@dataclass(frozen=True)
class SignSpec:
    """The scantiest disease that a sign is set to show, as a share of a slide's cells.

    Its threshold lets `least_recall` of the diseased cells that were found show it.
    """

    name: str
    disease_share: float
    least_recall: float = 0.0


# Low-grade cells are far harder to tell from reactive ones, so it takes more of them. Under another
# laboratory's stain and focus all evidence is weaker, which the least recalls leave room for.
HIGH_GRADE = SignSpec(HIGH_GRADE_SIGN, 0.01, least_recall=0.8)
ABNORMAL = SignSpec("abnormal", 0.05)
WIDESPREAD = SignSpec("widespread", 0.1, least_recall=0.85)
# How far from a healthy slide toward a diseased one a slide may be. A miss is the worse error.
TOLERANCE = 1 / 3
# A healthy slide is made of wholly normal fields. Cells labelled normal beside a lesion look far
# worse, and stand for its reactive ones.
NORMAL_FIELDS_WEIGHT = 0.75
UNUSUAL_SHARE = 0.05
# Chance alone takes a healthy slide past this many standard deviations one time in ten.
DEVIATIONS = 1.28
# Each score is smeared by this much, so that a threshold does not hang on one validation cell.
SMOOTHING = 0.02
THRESHOLDS = np.linspace(0.05, 0.99, 95)
# The default finder's median for a labelled nucleus. It stands in where there are no fields.
TYPICAL_CERTAINTY = 0.7


def _as_fields(data: Dataset, verdicts: Sequence[Verdict]) -> list[ScoredField]:
    groups: dict[str, list[tuple[str, Cell]]] = {}
    for group, label, verdict in zip(data.groups, data.labels, verdicts, strict=True):
        groups.setdefault(group, []).append(
            (label, Cell(**vars(verdict), x=0, y=0, certainty=TYPICAL_CERTAINTY))
        )
    return [ScoredField(tuple(cell for _, cell in cells), (*cells,)) for cells in groups.values()]


def _shown(scores: Sequence[float]) -> np.ndarray:
    """How many reach each of `THRESHOLDS`."""
    above = sigmoid(np.subtract.outer(scores, THRESHOLDS) / SMOOTHING)
    return np.asarray(above.sum(axis=0))


def fit_sign(
    spec: SignSpec,
    classes: tuple[str, ...],
    healthy: Sequence[Sequence[float]],
    diseased: Sequence[float],
    weights: Sequence[float] | None = None,
) -> Sign:
    """From the evidence of healthy cells, field by field with `weights`, and of diseased ones.

    A count's square root varies alike whatever its mean. On that scale the threshold is the one
    that sets healthy and diseased slides furthest apart, and the tolerated share lies between.
    """
    weight = np.ones(len(healthy)) if weights is None else np.array(weights)
    # Half a cell is added, since none seen among a few hundred does not mean none in thousands.
    shown, cells = weight @ [*map(_shown, healthy)], weight @ [*map(len, healthy)]
    healthy_share, recall = (shown + 0.5) / (cells + 1), _shown(diseased) / max(1, len(diseased))
    low = np.sqrt(healthy_share)
    high = np.sqrt(healthy_share + spec.disease_share * recall * (1 - healthy_share))
    best = int(np.where(recall >= spec.least_recall * recall[0], high - low, -1).argmax())
    # False alarms come in clumps, which widens chance by the mean size of an alarm's clump.
    alarms = np.array([sum(score >= THRESHOLDS[best] for score in field) for field in healthy])
    clumping = max(1, weight @ alarms**2 / max(1, weight @ alarms))
    between = low[best] + TOLERANCE * (high[best] - low[best])
    return Sign(
        name=spec.name,
        classes=classes,
        at_least=round(float(THRESHOLDS[best]), 2),
        healthy_share=float(healthy_share[best]),
        spread=float(DEVIATIONS * np.sqrt(clumping) * low[best]),
        tolerated_share=float(max(between**2, healthy_share[best])),
    )


def _weights(fields: Sequence[ScoredField], abnormal: Collection[str]) -> list[float]:
    normal = np.array([field.is_normal(abnormal) for field in fields])
    cells = np.array([len(field.healthy(abnormal)) for field in fields])
    share = cells[normal].sum() / cells.sum()
    if not 0 < share < NORMAL_FIELDS_WEIGHT:
        return [1.0] * len(fields)
    heavy, light = NORMAL_FIELDS_WEIGHT / share, (1 - NORMAL_FIELDS_WEIGHT) / (1 - share)
    return [heavy if is_normal else light for is_normal in normal]


def _scored(screener: Screener, fields: Iterable[PartlyLabelledField]) -> list[list[ScoredField]]:
    """Slide by slide."""
    slides = defaultdict(list)
    for field in fields:
        slides[field.slide].append(score_field(screener, field.unlabelled))
    return list(slides.values())


def _evidence(classes: tuple[str, ...], slides: list[list[ScoredField]]) -> list[Evidence]:
    return [Evidence([[evidence(classes, c) for c in f.found] for f in slide]) for slide in slides]


def unusual_below(*laboratories: Sequence[Verdict]) -> float:
    """A membership that few cells fall under, in each laboratory that the FMMN knows."""
    memberships = ([cell.fmmn.membership for cell in cells if cell.fmmn] for cells in laboratories)
    return min(float(np.quantile(each, UNUSUAL_SHARE)) for each in memberships if each)


def derive_slide_rule(
    screener: Screener,
    validation: Dataset,
    verdicts: Sequence[Verdict],
    training: Sequence[Field] = (),
    slides: Sequence[PartlyLabelledField] = (),
) -> SlideRule:
    """`verdicts` are those of the labelled cells. They stand in for what the fields lack.

    Wholly normal fields are so few that those of `training` count too, though the models
    do better on them than on new ones. A rejected field adds no cell, as on the rig, so its
    diseased cells count as missed.
    """
    abnormal = screener.bundle.manifest.abnormal
    fields = [score_field(screener, field) for field in validation.fields]
    stand_ins = _as_fields(validation, verdicts)
    normal = (field for field in training if field.is_normal(abnormal))
    background = fields + [score_field(screener, field) for field in normal]
    held_out = _scored(screener, (f for f in slides if f.is_normal and f.use is Use.VALIDATION))
    background += [field for slide in held_out for field in slide]
    if not any(field.healthy(abnormal) for field in background):
        background = stand_ins

    def diseased(among: Sequence[ScoredField], classes: tuple[str, ...]) -> list[float]:
        cells = [cell for field in among for label, cell in field.labelled if label in classes]
        # With none found there is nothing to set a threshold by.
        return [evidence(classes, cell) if cell else 0.0 for cell in cells] if any(cells) else []

    # Not ASC-H, the class of doubt: with it, fewer validation HSIL cells outrank every healthy one.
    high_grade = tuple(n for n in abnormal if is_high_grade(n) and class_key(n) != "asch")
    wanted = [(HIGH_GRADE, high_grade), (ABNORMAL, abnormal), (WIDESPREAD, abnormal)]
    # Where the classes do not tell grades apart, any abnormal cell may be high-grade.
    if not (diseased(stand_ins, high_grade) and high_grade != abnormal):
        wanted[:2] = [(replace(ABNORMAL, disease_share=HIGH_GRADE.disease_share), abnormal)]
    signs = [
        fit_sign(
            spec,
            classes,
            [[evidence(classes, cell) for cell in field.healthy(abnormal)] for field in background],
            diseased(fields, classes) or diseased(stand_ins, classes),
            _weights(background, abnormal),
        )
        for spec, classes in wanted
    ]
    healthy = _evidence(abnormal, held_out)
    # The validation fields stand for one more slide, reactive cells and all, of their laboratory.
    if any(field.healthy(abnormal) for field in fields):
        scores = [[evidence(abnormal, cell) for cell in f.healthy(abnormal)] for f in fields]
        healthy.append(Evidence(scores, _weights(fields, abnormal)))
    sick = _scored(screener, (f for f in slides if not f.is_normal and f.use is not Use.TEST))
    if faint := faint_sign(abnormal, healthy, _evidence(abnormal, sick), DEVIATIONS):
        signs.append(faint)
    of_slides = [cell for slide in held_out for field in slide for cell in field.found]
    return SlideRule(tuple(signs), unusual_below(verdicts, of_slides))
