"""The cells of a study, and how they are divided into folds."""

from dataclasses import dataclass

import numpy as np

from convert.data.datasets import Dataset
from convert.data.splits import held_out_cells
from edge.base.errors import DataError

# Of each fold's training cells, one part in this many is held back to choose settings on.
INNER_PARTS = 7


@dataclass(frozen=True)
class Fold:
    """Indices of cells. Settings are chosen on `validation`, and figures come from `test`."""

    fitting: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @property
    def training(self) -> np.ndarray:
        return np.concatenate([self.fitting, self.validation])


@dataclass(frozen=True)
class StudyCells:
    """`units` are what a split keeps whole: groups, or single images as in the papers."""

    classes: tuple[str, ...]
    is_abnormal: tuple[bool, ...]
    labels: np.ndarray
    units: np.ndarray

    @classmethod
    def of(cls, data: Dataset, abnormal: tuple[str, ...], split_by: str) -> "StudyCells":
        classes = data.classes
        labels = np.array([classes.index(label) for label in data.labels])
        units = np.array(data.groups) if split_by == "group" else np.arange(len(labels))
        return cls(classes, tuple(name in abnormal for name in classes), labels, units)

    def test_sets(self, count: int, seed: int) -> list[np.ndarray]:
        held = held_out_cells(self.labels, self.units, count, seed)
        if not all(map(len, held)):
            raise DataError(f"{len(set(self.units))} groups are too few for {count} parts.")
        return held

    def seventy_thirty(self, seed: int) -> Fold:
        """The second paper's single split."""
        return self.fold(np.concatenate(self.test_sets(10, seed)[:3]), seed)

    def fold(self, test: np.ndarray, seed: int) -> Fold:
        rest = np.setdiff1d(np.arange(len(self.labels)), test)
        parts = min(INNER_PARTS, len(set(self.units[rest])), np.bincount(self.labels[rest]).max())
        held = held_out_cells(self.labels[rest], self.units[rest], int(parts), seed)
        validation = rest[next(part for part in held if len(part))]
        fitting = np.setdiff1d(rest, validation)
        if len(set(self.labels[fitting])) < 2:
            raise DataError("The groups are too few: a training set would have only one class.")
        return Fold(fitting, validation, test)
