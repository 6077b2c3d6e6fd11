"""The sign that is set between real slides: very many cells, each with little evidence.

Under another laboratory's stain and focus no single cell of a lesion may look sure. Most of them
look a little odd, though, which few cells of a healthy slide do.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.rules.outcome import Sign

NAME = "faint"
# Not lower, since a cell that triage clears has no evidence at all.
THRESHOLDS = np.linspace(0.1, 0.4, 31)
# The line clears this share of the normal slides, by this factor. It goes no higher, though the
# abnormal slides at hand would let it: those that are kept for teaching are the plainest.
NORMAL_SHARE, CLEARANCE = 0.9, 1.25
# In square roots of shares. Past this, a slide gains nothing from being further above the line.
SAFELY_ABOVE = 0.25
LEAST_CELLS, LEAST_NORMAL_SLIDES = 30, 3


@dataclass(frozen=True)
class Evidence:
    """That of a slide's cells, field by field. Each field's cells may have a weight."""

    fields: Sequence[Sequence[float]]
    weights: Sequence[float] | None = None

    @property
    def shares(self) -> np.ndarray:
        """At each threshold. Half a cell is added, as none among few is not none among many."""
        weights = np.ones(len(self.fields)) if self.weights is None else np.array(self.weights)
        shown = [np.greater_equal.outer(field, THRESHOLDS).sum(axis=0) for field in self.fields]
        return np.asarray((weights @ shown + 0.5) / (weights @ [*map(len, self.fields)] + 1))


def _shares(slides: Sequence[Evidence]) -> np.ndarray:
    """(slides, thresholds), of those that are large enough."""
    rows = [slide.shares for slide in slides if sum(map(len, slide.fields)) >= LEAST_CELLS]
    return np.reshape(rows, (-1, len(THRESHOLDS)))


def faint_sign(
    classes: tuple[str, ...],
    normal: Sequence[Evidence],
    abnormal: Sequence[Evidence],
    deviations: float,
) -> Sign | None:
    """None where no line parts the two kinds."""
    healthy, diseased = _shares(normal), _shares(abnormal)
    if len(healthy) < LEAST_NORMAL_SLIDES:
        return None
    lines = CLEARANCE * np.quantile(healthy, NORMAL_SHARE, axis=0, method="higher")
    margins = (np.sqrt(diseased) - np.sqrt(lines)).clip(0, SAFELY_ABOVE).sum(axis=0)
    if not margins.any():
        return None
    best = int(margins.argmax())
    share = float(healthy[:, best].mean())
    at_least = round(float(THRESHOLDS[best]), 2)
    return Sign(NAME, classes, at_least, share, deviations * share**0.5, float(lines[best]))
