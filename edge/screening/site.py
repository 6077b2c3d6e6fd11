"""What a site has learnt, and how it moves a cell's abnormality."""

import hashlib
import io
import json
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edge.bundle.manifest import Manifest
from edge.rules.fusion import abnormality
from edge.screening.site_0_2 import HyperboxSite

VERSION_DIGITS = 12
# In logits. That takes 0.9 to 0.14, and 0.99 to 0.64.
MOST_LOWERED = 4.0
# A bundle that knows no grades has no high-grade cells. Those this abnormal stand in for them.
SURE_ABOVE = 0.9


@dataclass(frozen=True, eq=False)
class Site:
    """A linear correction to the logit of abnormality, on the features of the FMMN's member.

    A cell with an FMMN membership under `familiar_above` is unlike the normal cells that were
    taught, and is not lowered. `lines` are the site's priority lines: see `Tally`. It
    `distrusts_triage` once a reviewer has found abnormal a cell that triage would clear.
    """

    weights: np.ndarray
    offset: float
    most_raised: float
    familiar_above: float = 0.0
    lines: dict[str, float] = field(default_factory=dict)
    distrusts_triage: bool = False

    def shifts(self, features: np.ndarray, memberships: np.ndarray) -> np.ndarray:
        """Logits, from features (cells, features) and the FMMN's best membership of each cell."""
        lowest = np.where(memberships < self.familiar_above, 0, -MOST_LOWERED)
        # Not a matrix product, whose rounding depends on the other cells of the batch.
        shifts = (features * self.weights).sum(axis=1, dtype=float) + self.offset
        return np.asarray(np.clip(shifts, lowest, self.most_raised))

    @property
    def _settings(self) -> str:
        names = ("offset", "most_raised", "familiar_above", "lines", "distrusts_triage")
        return json.dumps({name: getattr(self, name) for name in names}, sort_keys=True)

    @cached_property
    def content(self) -> bytes:
        np.savez(file := io.BytesIO(), weights=self.weights, settings=self._settings)
        return file.getvalue()

    @cached_property
    def version(self) -> str:
        """A digest of the values, which no change in NumPy's file format alters."""
        values = np.asarray(self.weights, "<f8").tobytes() + self._settings.encode()
        return hashlib.sha256(values).hexdigest()[:VERSION_DIGITS]


AnySite = Site | HyperboxSite


def parse_site(content: bytes) -> AnySite:
    with np.load(io.BytesIO(content)) as saved:
        if "weights" not in saved:
            return HyperboxSite(saved)
        return Site(saved["weights"], **json.loads(saved["settings"].item()))


def shifted(scores: np.ndarray | float, shifts: np.ndarray) -> np.ndarray:
    """With those logits added. A score with no shift stays exactly as it is."""
    odds = scores * np.exp(shifts)
    return np.where(shifts == 0, scores, odds / np.maximum(odds + (1 - scores), 1e-30))


def least_score(probabilities: np.ndarray, manifest: Manifest) -> np.ndarray:
    """What no site may lower each cell past, given the members' votes (members, ..., classes).

    A strongly high-grade cell keeps its flag: one whose votes could show the high-grade sign.
    """
    score = abnormality(probabilities, manifest.is_abnormal)
    if sign := manifest.slide_rule and manifest.slide_rule.high_grade:
        belief = abnormality(probabilities, [name in sign.classes for name in manifest.classes])
        strong = belief >= sign.at_least
    else:
        strong = score >= SURE_ABOVE
    return np.minimum(score, manifest.flag_threshold) * strong
