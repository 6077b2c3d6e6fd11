"""Dividing labelled data by group, so that no field or slide is in two sets."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from convert.data.datasets import Dataset
from edge.base.errors import DataError

# One part each for test and validation leaves 71% to train on. Scant data gets fewer parts.
PARTS = 7
MIN_PARTS = 3


@dataclass(frozen=True)
class Split:
    """Groups that models learn from, that settings are chosen on, and that figures come from."""

    train: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]


def held_out_cells(
    labels: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> list[np.ndarray]:
    """The indices of the cells, divided by group into `count` parts with much the same classes."""
    try:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return [held for _, held in splitter.split(labels, labels, groups)]
    except ValueError as error:
        raise DataError(
            f"There are too few cells or groups to divide into {count} parts."
        ) from error


def _parts(data: Dataset, count: int, seed: int) -> list[tuple[str, ...]]:
    groups = np.array(data.groups)
    # A field's nuclei and single-cell images are balanced apart, so that each part has both.
    strata = [f"{label}/{at < len(data.cell_images)}" for at, label in enumerate(data.labels)]
    held = held_out_cells(np.array(strata), groups, count, seed)
    return [tuple(np.unique(groups[cells]).tolist()) for cells in held]


def split_by_group(data: Dataset, abnormal: Collection[str], seed: int) -> Split:
    """Three sets, each of which has both normal and abnormal cells."""
    pairs = set(zip(data.groups, (label in abnormal for label in data.labels), strict=True))
    with_abnormal = {group for group, is_abnormal in pairs if is_abnormal}
    with_normal = {group for group, is_abnormal in pairs if not is_abnormal}
    for count in range(min(PARTS, len(with_abnormal), len(with_normal)), MIN_PARTS - 1, -1):
        try:
            parts = _parts(data, count, seed)
        except DataError:  # Every class has fewer cells than there are parts.
            continue
        mixed = [part for part in parts if with_abnormal & set(part) and with_normal & set(part)]
        if len(mixed) >= MIN_PARTS:
            test, validation = mixed[:2]
            train = sorted((with_abnormal | with_normal) - {*test, *validation})
            return Split(tuple(train), validation, test)
    raise DataError(
        f"Normal cells come from {len(with_normal)} fields or slides and abnormal ones from"
        f" {len(with_abnormal)}, too few to put both into training, validation and test data."
    )


def split_unseen(
    data: Dataset, abnormal: Collection[str], seed: int, seen: Collection[str]
) -> Split:
    """Groups that the models have `seen` before score too well to choose or measure by."""
    learnt = set(data.groups) & set(seen)
    try:
        split = split_by_group(data.only(set(data.groups) - learnt), abnormal, seed)
    except DataError as error:
        if not learnt:
            raise
        raise DataError(
            f"{len(learnt)} of these groups shaped that bundle, and too few others are left to set"
            " thresholds on: add new ones, or start from the bundle that it was made from."
        ) from error
    return replace(split, train=tuple(sorted({*split.train, *learnt})))
