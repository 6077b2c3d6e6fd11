"""Fitting a site's correction: ridge logistic regression, on top of the bundle's own logit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.rules.fusion import sigmoid
from edge.screening.site import Site
from edge.upkeep.learning.known_slide import KnownSlide
from edge.upkeep.learning.reference_cells import ReferenceCells

# These were chosen by cross-validation on two laboratories' slides, and nearby values did as well.
# Features become principal components with a fixed total variance, so that the ridge means the
# same for a member of any size.
COMPONENTS, TOTAL_VARIANCE, RIDGE = 128, 400.0, 30.0
NEWTON_STEPS = 6
# An abnormal slide's lesion is taken to be its top cells: as many as are `ENRICHMENT` times as
# common as on normal slides, within these bounds. They are picked again by the first fit.
ENRICHMENT, LEAST_LESION_CELLS, MOST_LESION_SHARE = 1.5, 3, 0.2
ROUNDS = 2
# In cells of the site's: one that a reviewer marked, and each group of the bundle's together.
MARK_WEIGHT = 3.0
NORMAL_WEIGHT, ABNORMAL_WEIGHT, RESTAINED_WEIGHT = 375.0, 225.0, 150.0
# Past this many cells of the site's, the bundle's gain weight with them.
BALANCED_CELLS = 2000
# This share of the site's normal cells is less familiar to the FMMN than any that is lowered.
UNFAMILIAR_SHARE = 0.005
_SUREST = 1e-4


def _logits(scores: np.ndarray) -> np.ndarray:
    chances = scores.clip(_SUREST, 1 - _SUREST)
    return np.asarray(np.log(chances / (1 - chances)))


@dataclass(frozen=True, eq=False)
class _Rows:
    """Cells to fit on. Each should move from its logit toward its target."""

    points: np.ndarray
    logits: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def _solve(parts: Sequence[_Rows]) -> np.ndarray:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    points, logits, targets, weights = map(np.concatenate, columns)
    solution, ridge = np.zeros(points.shape[1]), RIDGE * np.eye(points.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = sigmoid(logits + points @ solution)
        # The floor keeps a step short where the bundle is sure, and wrong.
        curvature = (weights * np.maximum(chances * (1 - chances), 0.02)).astype(np.float32)
        gradient = points.T @ (weights * (chances - targets)) + RIDGE * solution
        solution -= np.linalg.solve((points.T * curvature) @ points + ridge, gradient)
    return solution


def lesion_of(
    slide: KnownSlide, logits: np.ndarray, normal: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Which of its cells are taken for abnormal, given their logits.

    `normal` has the logits of normal slides' cells, and the share of those cells that each is.
    """
    order, normal_order = np.argsort(-logits), np.argsort(-normal[0])
    shares = np.cumsum(slide.stands_for[order]) / slide.cell_count
    above = np.searchsorted(-normal[0][normal_order], -logits[order])
    normal_shares = np.append(0, np.cumsum(normal[1][normal_order]))[above]
    enriched = (shares >= ENRICHMENT * normal_shares) & (shares <= MOST_LESION_SHARE)
    count = max(LEAST_LESION_CELLS, np.flatnonzero(enriched).max(initial=-1) + 1)
    return np.isin(np.arange(len(logits)), order[:count])


class Fitter:
    """For any of these `slides`. The bundle's `reference` cells are taught to keep their scores."""

    def __init__(
        self, slides: Sequence[KnownSlide], reference: ReferenceCells, flag_threshold: float
    ) -> None:
        self._reference, self._threshold = reference, flag_threshold
        parts = [reference.features, *(slide.features for slide in slides)]
        count = sum(map(len, parts))
        self._mean = sum(part.sum(axis=0, dtype=float) for part in parts) / count
        scatter = sum((part - self._mean).T @ (part - self._mean) for part in parts) / count
        spread = np.sqrt(np.diagonal(scatter))
        spread += 0.1 * spread.mean() + 1e-9
        sizes, directions = np.linalg.eigh(scatter / np.outer(spread, spread))
        scale = np.sqrt(TOTAL_VARIANCE / max(sizes[-COMPONENTS:].sum(), 1e-9))
        self._axes = directions[:, -COMPONENTS:] * scale / spread[:, None]
        self._points = {slide: self._projected(slide.features) for slide in slides}
        self._reference_points = self._projected(reference.features)

    def stain(self, slides: Sequence[KnownSlide]) -> np.ndarray:
        """What the site adds to features: how its plainly normal cells differ from the bundle's."""
        normal = self._reference[~self._reference.abnormal]
        ours = [s.features[s.scores < self._threshold] for s in slides if not s.abnormal]
        theirs = normal.features[normal.scores < self._threshold]
        if not (len(theirs) and (count := sum(map(len, ours)))):
            return np.zeros(len(self._axes), np.float32)
        return np.asarray(sum(part.sum(axis=0) for part in ours) / count - theirs.mean(axis=0))

    def fit(self, slides: Sequence[KnownSlide], caution: float, most_raised: float) -> Site:
        """Still without priority lines. `caution` multiplies the weight of the bundle's lesions."""
        normal = [slide for slide in slides if not slide.abnormal]
        shares = np.concatenate([s.stands_for / s.cell_count / len(normal) for s in normal])
        anchors, solution = self._anchors(slides, caution), np.zeros(self._axes.shape[1] + 1)
        for _ in range(ROUNDS):
            logits = {s: _logits(s.scores) + self._points[s] @ solution for s in slides}
            background = np.concatenate([logits[slide] for slide in normal]), shares
            solution = _solve([*anchors, *(self._rows(s, logits[s], background) for s in slides)])
        weights = self._axes @ solution[:-1]
        memberships = np.concatenate([slide.memberships for slide in normal])
        return Site(
            weights.astype(np.float32),
            float(solution[-1] - self._mean @ weights),
            most_raised,
            float(np.quantile(memberships, UNFAMILIAR_SHARE)) if len(memberships) else 1.0,
        )

    def _projected(self, features: np.ndarray) -> np.ndarray:
        points = (features - self._mean) @ self._axes
        return np.hstack([points, np.ones((len(points), 1))]).astype(np.float32)

    def _rows(
        self, slide: KnownSlide, logits: np.ndarray, background: tuple[np.ndarray, np.ndarray]
    ) -> _Rows:
        """All of a normal slide is normal. Of an abnormal one, only the lesion is known."""
        marked = ~np.isnan(slide.marks)
        known = marked | (lesion_of(slide, logits, background) if slide.abnormal else True)
        targets = np.where(marked, slide.marks, slide.abnormal)
        columns = (
            self._points[slide],
            _logits(slide.scores),
            targets,
            np.where(marked, MARK_WEIGHT, 1),
        )
        return _Rows(*(column[known] for column in columns))

    def _anchors(self, slides: Sequence[KnownSlide], caution: float) -> list[_Rows]:
        reference, points = self._reference, self._reference_points
        balance = max(1, sum(len(slide.scores) for slide in slides) / BALANCED_CELLS)
        restained = points + np.append(self.stain(slides) @ self._axes, 0).astype(np.float32)
        groups = (
            (points, ~reference.abnormal, NORMAL_WEIGHT),
            (points, reference.abnormal, ABNORMAL_WEIGHT * caution),
            (restained, reference.abnormal, RESTAINED_WEIGHT * caution),
        )
        return [
            _Rows(
                cells[rows],
                _logits(reference.scores[rows]),
                reference.scores[rows],
                np.full(rows.sum(), balance * weight / max(1, rows.sum())),
            )
            for cells, rows, weight in groups
        ]
