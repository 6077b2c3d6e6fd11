"""Cells whose truth is known, as the FMMN's member sees them: a slide's, or the bundle's own."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.base.errors import BundleError
from edge.bundle.files import Bundle

REFERENCE_FILE = "reference.npz"


@dataclass(frozen=True, eq=False)
class Examples:
    """A row for each cell. `scores` is its abnormality by the bundle alone."""

    features: np.ndarray
    scores: np.ndarray
    abnormal: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.features[rows], self.scores[rows], self.abnormal[rows])


def joined(parts: Sequence[Examples]) -> Examples:
    columns = zip(*((part.features, part.scores, part.abnormal) for part in parts), strict=True)
    return Examples(*map(np.concatenate, columns))


@dataclass(frozen=True, eq=False)
class Reference:
    """From different fields: cells that are `learnt` beside the site's, and `tested` on only."""

    learnt: Examples
    tested: Examples

    def encode(self) -> bytes:
        both, file = joined([self.learnt, self.tested]), io.BytesIO()
        np.savez_compressed(
            file,
            features=both.features.astype(np.float16),
            scores=both.scores,
            abnormal=both.abnormal,
            tested=np.arange(len(both.scores)) >= len(self.learnt.scores),
        )
        return file.getvalue()


def reference_of(bundle: Bundle) -> Reference:
    if REFERENCE_FILE not in bundle.files:
        raise BundleError("This bundle has no reference cells to test on: convert it again.")
    with np.load(io.BytesIO(bundle.files[REFERENCE_FILE])) as saved:
        both = Examples(saved["features"].astype(np.float32), saved["scores"], saved["abnormal"])
        return Reference(both[~saved["tested"]], both[saved["tested"]])
