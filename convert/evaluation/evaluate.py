"""Measuring a quantized bundle on labelled data, through the code that runs on the rig."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.metrics import roc_auc_score
from tqdm import tqdm

from convert.data import seen
from convert.data.classes import class_key, known_abnormal
from convert.data.datasets import Dataset, Field
from convert.data.matching import f1
from convert.data.survey import surveys, with_fields_apart
from convert.evaluation.diagnosed import Judged, sample_figures, scan_diagnosed
from convert.evaluation.figures import CellFigures, Evaluation, FieldFigures
from convert.evaluation.intervals import auc_interval, rate
from convert.evaluation.scored_fields import ScoredField, score_field
from edge.base.errors import CallError, DataError
from edge.base.records import Verdict
from edge.bundle.files import Bundle
from edge.bundle.manifest import Manifest
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import known_scale
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EvaluatedCells:
    """The figures, and behind those for cells, the verdict on each of `cells`.

    All that was `judged` is there by level. `found` has each labelled field's group, and how many
    of its nuclei were found, labelled and picked.
    """

    figures: Evaluation
    cells: Dataset
    verdicts: Sequence[Verdict]
    judged: dict[str, list[Judged]] = field(default_factory=dict)
    found: Sequence[tuple[str, int, int, int]] = ()


def share(outcomes: np.ndarray) -> float | None:
    return round(float(outcomes.mean()), 4) if len(outcomes) else None


def truly_abnormal(labels: Sequence[str], manifest: Manifest) -> np.ndarray:
    """By the bundle's own classes, and for another set's classes by their names."""
    meaning = dict(zip(map(class_key, manifest.classes), manifest.is_abnormal, strict=True))
    truth = {name: meaning.get(class_key(name), known_abnormal(name)) for name in set(labels)}
    if unknown := sorted(name for name, abnormal in truth.items() if abnormal is None):
        raise DataError(
            f"The data has the classes {', '.join(unknown)}, and the bundle knows only"
            f" {', '.join(manifest.classes)}."
        )
    return np.array([truth[name] for name in labels], bool)


def crops_for(manifest: Manifest, data: Dataset) -> Iterator[Pixels]:
    return data.crops(manifest.cut, normalize=manifest.normalized)


def judge_cells(bundle: Bundle, data: Dataset) -> list[Verdict]:
    """By all the members, as `edge-screen classify` does before a site has learnt anything."""
    ensemble, crops = Ensemble(bundle), crops_for(bundle.manifest, data)
    crops_shown = tqdm(crops, "cells", len(data.labels), leave=False, disable=None)
    return [verdict for crop in crops_shown for verdict in ensemble.judge([crop])]


def cell_figures(data: Dataset, verdicts: Sequence[Verdict], manifest: Manifest) -> CellFigures:
    is_abnormal = truly_abnormal(data.labels, manifest)
    flagged = np.array([verdict.flagged for verdict in verdicts])
    scores = [verdict.abnormality for verdict in verdicts]
    truth, called = np.array(data.labels), np.array([verdict.label for verdict in verdicts])
    groups, both_kinds = np.array(data.groups), 0 < is_abnormal.sum() < len(is_abnormal)
    comparable = set(data.classes) <= set(manifest.classes)
    return CellFigures(
        cells=len(verdicts),
        groups=len(set(data.groups)),
        auc=round(roc_auc_score(is_abnormal, scores), 4) if both_kinds else None,
        sensitivity=share(flagged[is_abnormal]),
        specificity=share(~flagged[~is_abnormal]),
        accuracy=share(truth == called) if comparable else None,
        auc_interval=auc_interval(is_abnormal, np.array(scores), groups) if both_kinds else None,
        flagged_by_class={n: rate(flagged[truth == n], groups[truth == n]) for n in data.classes},
        right_label_by_class={
            n: rate(called[truth == n] == n, groups[truth == n]) for n in data.classes if comparable
        },
        confusion={
            row: {name: int(np.sum(called[truth == row] == name)) for name in manifest.classes}
            for row in data.classes
        },
    )


def field_figures(fields: Sequence[ScoredField], manifest: Manifest) -> FieldFigures:
    labels, cells = zip(*(pair for each in fields for pair in each.labelled), strict=True)
    found = np.array([cell is not None for cell in cells])
    flagged = np.array([cell is not None and cell.flagged for cell in cells])
    is_abnormal, found_count = truly_abnormal(labels, manifest), sum(len(f.found) for f in fields)
    return FieldFigures(
        fields=len(fields),
        nuclei=len(found),
        abnormal_nuclei=int(is_abnormal.sum()),
        f1=round(f1(int(found.sum()), len(found), found_count), 4),
        precision=round(int(found.sum()) / found_count, 4) if found_count else None,
        recall=share(found),
        abnormal_found=share(found[is_abnormal]),
        abnormal_found_and_flagged=share(flagged[is_abnormal]),
        normal_flagged=share(flagged[~is_abnormal]),
        rejected=dict(Counter(sorted(each.fault.value for each in fields if each.fault))),
    )


def score_fields(bundle: Bundle, fields: Sequence[Field]) -> list[ScoredField]:
    screener = Screener(bundle)
    return [score_field(screener, f) for f in tqdm(fields, "fields", leave=False, disable=None)]


def as_seen_by(manifest: Manifest, data: Dataset) -> Dataset:
    """Class folders of fields are screened as fields, by a bundle that can."""
    if not manifest.finder:
        for folder in (folder for folder, survey in surveys(data) if survey.of_fields):
            log.warning(
                "%s holds whole fields, and a bundle with no finder takes each for one cell. That"
                " means nothing unless its members learnt from such fields.",
                folder,
            )
        return data
    apart = with_fields_apart(data, also_whole=manifest.field_size is not None)
    for each in apart.diagnosed[len(data.diagnosed) :]:
        known_scale(each.um_per_px)
    if manifest.field_size and (apart.fields or not apart.diagnosed):
        raise CallError("These members judge whole fields: give a folder of fields for each class.")
    if manifest.field_size:
        whole = {each.path for each in apart.diagnosed}
        return replace(apart, cell_images=tuple(c for c in apart.cell_images if c.path in whole))
    return apart


def _judged(
    data: Dataset, verdicts: Sequence[Verdict | None], is_abnormal: dict[str, bool]
) -> list[Judged]:
    names = [str(cell.path) for cell in data.cell_images]
    names += [f"{each.path} {nucleus}" for each in data.fields for nucleus in each.nuclei]
    return [
        Judged(
            name,
            group,
            label,
            is_abnormal[label],
            *((v.abnormality, v.flagged) if v else (0, False)),
        )
        for name, group, label, v in zip(names, data.groups, data.labels, verdicts, strict=True)
    ]


def evaluate(bundle: Bundle, data: Dataset, also_seen: Collection[str] = ()) -> EvaluatedCells:
    """Groups that are `also_seen`, by a bundle that it is compared with, are left out too."""
    manifest = bundle.manifest
    names = sorted({*data.classes, *(each.label for each in data.diagnosed)})
    is_abnormal = dict(zip(names, truly_abnormal(names, manifest).tolist(), strict=True))
    used = seen.groups_seen_by(bundle, data) | set(also_seen)
    unseen = {image.group for image in data.images} - used
    data = data.only(unseen) if unseen else data
    scored = score_fields(bundle, data.fields) if data.fields else []
    accepted = tuple(f for f, result in zip(data.fields, scored, strict=True) if not result.fault)
    # Fields' nuclei stand in only where there are no single-cell images, which may repeat them.
    cells = Dataset(data.cell_images) if data.cell_images else Dataset(fields=accepted)
    verdicts = judge_cells(bundle, cells)
    diagnosed = [each for each in data.diagnosed if manifest.finder and each.um_per_px]
    whole, slides = (
        scan_diagnosed(Screener(bundle), diagnosed, is_abnormal) if diagnosed else ([], [])
    )
    figures = Evaluation(
        groups_left_out=len(used) if unseen else 0,
        on_seen_data=not unseen,
        training_data_known=bool(manifest.provenance.get("recipe")),
        cells=cell_figures(cells, verdicts, manifest) if verdicts else None,
        fields=field_figures(scored, manifest) if scored else None,
        diagnosed_fields=sample_figures(whole) if whole else None,
        slides=sample_figures(slides) if slides else None,
        screens_frames=manifest.finder is not None,
        recentred=bool(manifest.crop_um) and any(cell.off_centre for cell in cells.cell_images),
    )
    in_fields = [cell for each in scored for _, cell in each.labelled]
    judged = {
        "cells": _judged(cells, verdicts, is_abnormal),
        "nuclei in fields": _judged(Dataset(fields=data.fields), in_fields, is_abnormal),
        "fields": whole,
        "slides": slides,
    }
    found = [
        (each.group, sum(bool(c) for _, c in result.labelled), len(each.nuclei), len(result.found))
        for each, result in zip(data.fields, scored, strict=True)
    ]
    return EvaluatedCells(figures, cells, verdicts, judged, found)
