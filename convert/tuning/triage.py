"""Calibrating triage and setting its threshold, on validation cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from convert.data.datasets import CellImage, Dataset
from convert.tuning.accepted_fields import LocatedField
from edge.bundle.interpreter import TfliteModel
from edge.imaging.scaling import resize
from edge.rules.triage import Triage
from edge.screening import finder
from edge.screening.screener import Screener
from edge.screening.tiling import maps_of

# Half of the 1% of abnormal cells that triage may lose, to allow for sampling.
LOST_SHARE = 0.005
# In logits, below the mildest high-grade cell of validation.
HIGH_GRADE_MARGIN = 0.5
# With fewer abnormal cells to set it on, there is no triage.
LEAST_CELLS = 100
# No cell is cleared that is likelier abnormal than not.
MOST_CLEARED = 0.5


def _of_images(
    network: TfliteModel, cells: Sequence[CellImage], crop_um: float, side: int
) -> np.ndarray:
    """Single-cell images are laid side by side, to make fields for the finder."""
    rows, columns = (length // side for length in network.input_shape[:2])
    # Shuffled, or each would lie among cells of its own class and field.
    order, logits = np.random.default_rng(0).permutation(len(cells)), np.zeros(len(cells))
    for start in range(0, len(cells), rows * columns):
        chosen = order[start : start + rows * columns]
        field = np.full(network.input_shape, 255, np.uint8)
        corners = np.array([(at % columns, at // columns) for at in range(len(chosen))]) * side
        for at, (left, top) in zip(chosen, corners, strict=True):
            field[top : top + side, left : left + side] = resize(
                cells[at].crop(crop_um), side, side
            )
        maps = maps_of(network, network.input_shape, field)
        logits[chosen] = finder.values_at(maps, corners + side // 2, 1)[:, finder.TRIAGE]
    return logits


def triage_logits(
    screener: Screener, cells: Sequence[CellImage], fields: Sequence[LocatedField]
) -> np.ndarray:
    """The finder's logit for each cell, then each nucleus; not a number for one that it missed."""
    side = round(screener.crop_um / screener.finder_spec.um_per_px)
    in_fields = (np.append(f.detections.suspicions, np.nan)[f.partners] for f in fields)
    return np.concatenate([_of_images(screener.finder, cells, screener.crop_um, side), *in_fields])


def fit_triage(
    screener: Screener, cells: Sequence[CellImage], fields: Sequence[LocatedField]
) -> Triage | None:
    """None where the data cannot show that it is safe."""
    manifest, logits = screener.bundle.manifest, triage_logits(screener, cells, fields)
    data = Dataset(tuple(cells), tuple(f.field for f in fields))
    labels = np.array(data.labels, str)
    found = np.isfinite(logits)
    is_abnormal = np.isin(labels, manifest.abnormal)
    at_stake = found & is_abnormal
    normal = [name for name in manifest.classes if name not in manifest.abnormal]
    # Among several normal classes, triage could not say which a cell is.
    if at_stake.sum() < LEAST_CELLS or len(normal) > 1 or is_abnormal[found].all():
        return None
    fitted = LogisticRegression().fit(logits[found, None], is_abnormal[found])
    slope, offset = float(fitted.coef_[0, 0]), float(fitted.intercept_[0])
    if slope <= 0:
        return None
    triage = Triage(slope, offset, MOST_CLEARED, normal[0])
    return _kept_below(triage, logits, at_stake, data.high_grade, manifest.flag_threshold)


def safe_triage(
    screener: Screener, cells: Sequence[CellImage], fields: Sequence[LocatedField], threshold: float
) -> Triage:
    """The bundle's own, clearing less if it would lose these cells or pass a new flag threshold."""
    manifest, logits = screener.bundle.manifest, triage_logits(screener, cells, fields)
    assert manifest.triage
    data = Dataset(tuple(cells), tuple(f.field for f in fields))
    at_stake = np.isfinite(logits) & np.isin(data.labels, manifest.abnormal)
    return _kept_below(manifest.triage, logits, at_stake, data.high_grade, threshold)


def _kept_below(
    triage: Triage, logits: np.ndarray, at_stake: np.ndarray, high_grade: np.ndarray, most: float
) -> Triage:
    limit = logits[at_stake & high_grade].min(initial=np.inf) - HIGH_GRADE_MARGIN
    if at_stake.any():
        limit = min(limit, np.quantile(logits[at_stake], LOST_SHARE, method="lower"))
    score = round(float(triage.scores(np.array(limit))), 6)
    return replace(triage, clear_below=min(score, most, triage.clear_below))
