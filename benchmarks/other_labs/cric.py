"""CRIC's test fields, and the crops cut from them."""

from collections.abc import Iterator

import numpy as np

from benchmarks.other_labs.rows import Row, auc, share
from convert.data.classes import is_high_grade
from convert.data.datasets import Dataset
from convert.data.matching import f1
from convert.evaluation.evaluate import judge_cells
from convert.evaluation.intervals import resampled_weights
from convert.evaluation.scored_fields import score_field
from convert.tuning.flag_threshold import threshold_for
from edge.bundle.files import Bundle
from edge.imaging.views import Views
from edge.screening.screener import Screener


def cric_crops(bundle: Bundle, data: Dataset) -> Iterator[Row]:
    cells = Dataset(data.cell_images)
    verdicts, groups = judge_cells(bundle, cells), np.array(cells.groups)
    sick = np.isin(cells.labels, bundle.manifest.abnormal)
    high = np.array([is_high_grade(label) for label in cells.labels])
    flagged = np.array([verdict.flagged for verdict in verdicts])
    yield auc("AUC", sick, [verdict.abnormality for verdict in verdicts], groups)
    yield share("Sensitivity at the flag", flagged[sick], groups[sick])
    yield share("Specificity at the flag", ~flagged[~sick], groups[~sick])
    scores = np.array([verdict.abnormality for verdict in verdicts])
    below = scores[~sick] < threshold_for(scores[sick])
    yield share("Specificity where sensitivity is 93%", below, groups[~sick])
    yield share("ASC-H, HSIL and SCC flagged", flagged[high], groups[high])


def cric_fields(screener: Screener, data: Dataset) -> Iterator[Row]:
    fields = [score_field(screener, field) for field in data.fields]
    counts = np.array(
        [(sum(bool(c) for _, c in f.labelled), len(f.labelled), len(f.found)) for f in fields]
    )
    resampled = [f1(*(weights @ counts)) for weights in resampled_weights(np.arange(len(fields)))]
    low, high = np.quantile(resampled, (0.025, 0.975))
    yield f"F1, in {len(fields)} fields", f"{f1(*counts.sum(axis=0)):.3f} ({low:.3f} to {high:.3f})"
    abnormal = [
        (at, bool(cell), bool(cell and cell.flagged), is_high_grade(label))
        for at, field in enumerate(fields)
        for label, cell in field.labelled
        if label in screener.bundle.manifest.abnormal
    ]
    groups, found, flagged, high_grade = map(np.array, zip(*abnormal, strict=True))
    yield share("Abnormal nuclei found", found, groups)
    yield share("Found and flagged", flagged, groups)
    yield share("High-grade ones found and flagged", flagged[high_grade], groups[high_grade])
    odd = [bool(screener.locate(Views(f.read(), f.um_per_px)).oddities) for f in data.fields]
    yield share("Fields that alone would be `unfamiliar`", odd)
