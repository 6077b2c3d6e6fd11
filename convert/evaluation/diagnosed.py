"""Measuring a bundle on fields and slides that have a class as a whole, through real scans."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from convert.data.datasets import DiagnosedField
from convert.evaluation.figures import SampleFigures
from convert.evaluation.intervals import auc_interval, rate
from edge.base.records import Outcome, Status
from edge.capture.setup import Setup
from edge.imaging.decoding import read_colour_image
from edge.imaging.scaling import known_scale
from edge.scanning.scan import begin_scan
from edge.screening.screener import Screener
from edge.store.store import scratch_store


@dataclass(frozen=True)
class Judged:
    """A cell, field or slide, its true `label`, and what a bundle made of it.

    It is `alerted` if it is flagged, has a flagged cell, or has priority. A field or slide holds
    so many `cells`.
    """

    name: str
    group: str
    label: str
    abnormal: bool
    score: float
    alerted: bool
    cells: int = 1
    flagged: int = 0


def scan_diagnosed(
    screener: Screener, fields: Sequence[DiagnosedField], is_abnormal: Mapping[str, bool]
) -> tuple[list[Judged], list[Judged]]:
    """The fields, each scored by its worst cell, and the slides, unless each has one field."""
    slides: dict[str, list[DiagnosedField]] = defaultdict(list)
    for field in fields:
        slides[f"{field.lab}:{field.slide}"].append(field)
    of_fields, of_slides = [], []
    for name, members in tqdm(slides.items(), "slides", leave=False, disable=None):
        label, setup = members[0].label, Setup(known_scale(members[0].um_per_px))
        truth = name, label, is_abnormal[label]
        with scratch_store() as store, begin_scan(store, "S", setup, screener.bundle) as scan:
            for field in members:
                frame = scan.add(str(field.path), read_colour_image(field.path), screener)
                if frame.status is not Status.DUPLICATE:
                    worst = max((cell.abnormality for cell in frame.cells), default=0.0)
                    counts = len(frame.cells), sum(cell.flagged for cell in frame.cells)
                    of_fields.append(Judged(frame.source, *truth, worst, counts[1] > 0, *counts))
            slide = scan.finish()
        priority, counts = (
            slide.outcome is Outcome.PRIORITY_REVIEW,
            (slide.cell_count, slide.flagged_count),
        )
        of_slides.append(Judged(name, *truth, slide.score, priority, *counts))
    return of_fields, of_slides if len(slides) < len(fields) else []


def sample_figures(samples: Sequence[Judged]) -> SampleFigures:
    sick, scores, alerted, groups, labels = (
        np.array([getattr(sample, name) for sample in samples])
        for name in ("abnormal", "score", "alerted", "group", "label")
    )
    both, of_cell = (
        0 < sick.sum() < len(sick),
        np.repeat(*np.array([(at, s.cells) for at, s in enumerate(samples)]).T),
    )
    flagged = np.array([at < s.flagged for s in samples for at in range(s.cells)], bool)
    in_class = {name: labels[of_cell] == name for name in sorted(set(labels.tolist()))}
    return SampleFigures(
        count=len(samples),
        with_no_cell=sum(not sample.cells for sample in samples),
        auc=round(roc_auc_score(sick, scores), 4) if both else None,
        auc_interval=auc_interval(sick, scores, groups) if both else None,
        abnormal_alerted=rate(alerted[sick], groups[sick]) if sick.any() else None,
        normal_alerted=rate(alerted[~sick], groups[~sick]) if not sick.all() else None,
        cells_flagged_by_class={
            name: rate(flagged[among], groups[of_cell][among])
            for name, among in in_class.items()
            if among.any()
        },
    )
