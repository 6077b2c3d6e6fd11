"""The bundle's own labelled cells, which stand for the lesions that a site has not seen."""

import io
from dataclasses import dataclass, replace

import numpy as np

from edge.base.errors import BundleError
from edge.base.i18n import _
from edge.bundle.files import Bundle

REFERENCE_FILE = "reference.npz"
_LEVELS = 255


@dataclass(frozen=True, eq=False)
class ReferenceCells:
    """A row for each: the features of the FMMN's member, the bundle's abnormality, the truth."""

    features: np.ndarray
    scores: np.ndarray
    abnormal: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "ReferenceCells":
        return ReferenceCells(self.features[rows], self.scores[rows], self.abnormal[rows])

    def restained(self, stain: np.ndarray) -> "ReferenceCells":
        """`stain` (features,) is what another laboratory adds to the features of every cell."""
        return replace(self, features=self.features + stain)


@dataclass(frozen=True, eq=False)
class Reference:
    """From different fields: cells that are `learnt` beside the site's, and `tested` on only."""

    learnt: ReferenceCells
    tested: ReferenceCells

    def encode(self) -> bytes:
        """With a byte for each feature of each cell."""
        columns = zip(vars(self.learnt).values(), vars(self.tested).values(), strict=True)
        features, scores, abnormal = map(np.concatenate, columns)
        low, step = features.min(axis=0), np.maximum(np.ptp(features, axis=0), 1e-9) / _LEVELS
        np.savez_compressed(
            file := io.BytesIO(),
            features=((features - low) / step).round().astype(np.uint8),
            low=low,
            step=step,
            scores=scores,
            abnormal=abnormal,
            tested=np.arange(len(scores)) >= len(self.learnt.scores),
        )
        return file.getvalue()


def reference_of(bundle: Bundle) -> Reference:
    if REFERENCE_FILE not in bundle.files:
        raise BundleError(_("This bundle has no reference cells to test on: convert it again."))
    with np.load(io.BytesIO(bundle.files[REFERENCE_FILE])) as saved:
        # Release 0.2.0 stored the features as they are.
        features = saved["features"].astype(np.float32) * saved.get("step", 1) + saved.get("low", 0)
        both = ReferenceCells(features, saved["scores"], saved["abnormal"])
        return Reference(both[~saved["tested"]], both[saved["tested"]])
