"""The fuzzy min-max network (Simpson, 1992), with the equation numbers of PMC10093705.

A hyperbox is a lower corner `v` and an upper corner `w` in features scaled to 0..1.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]

# Simpson's value for how fast membership falls with distance from a box.
GAMMA = 4.0
# A box of no width would lie wholly on a face that it shared, so the other box backs off by this
# much. It is small beside any real box and still shows in a float32 mean over thousands of terms.
CLEARANCE = 1e-3
# Nearly all pairs of boxes are apart within this many dimensions, which spares testing the rest.
_FIRST_DIMENSIONS = 64


@dataclass(frozen=True, eq=False)
class Fmmn:
    """`low` and `span` (features,) scale the input; `v` and `w` are (boxes, features)."""

    low: Floats
    span: Floats
    v: Floats
    w: Floats
    labels: NDArray[np.intp]
    class_count: int
    gamma: float = GAMMA

    def memberships(self, features: ArrayLike) -> Floats:
        """(cells, features) to (cells, classes): the best box of each class, 0 if it has none."""
        points = np.clip((np.asarray(features, np.float32) - self.low) / self.span, 0, 1)
        result = np.zeros((len(points), self.class_count), np.float32)
        for row, point in zip(result, points, strict=True):
            np.maximum.at(row, self.labels, _membership(_gaps(self.v, self.w, point), self.gamma))
        return result


def _gaps(v: Floats, w: Floats, point: Floats) -> Floats:
    gaps = np.maximum(v, point)
    gaps -= np.minimum(w, point)
    return gaps


def _membership(gaps: Floats, gamma: float) -> Floats:
    """Eq. 4. A point is past at most one face per dimension, so the other term is always 1."""
    lost = np.minimum(gaps, 1 / gamma).mean(axis=1) * gamma
    return np.asarray(1 - lost / 2)


def overlapping(v: Floats, w: Floats, vj: Floats, wj: Floats) -> NDArray[np.bool_]:
    """Which of the boxes `v`, `w` overlap box j, as they do only if they do in every dimension.

    Sharing a face is no overlap, unless one box has no width there: ReLU features are often 0
    throughout a box, and such a dimension separates nothing.
    """
    shared = np.minimum(w, wj) - np.maximum(v, vj)
    flat = (v == w) | (vj == wj)
    return np.asarray(((shared > 0) | ((shared == 0) & flat)).all(axis=-1))


def contract(vj: Floats, wj: Floats, vk: Floats, wk: Floats) -> None:
    """Part two overlapping boxes in place, in the one dimension where that costs least."""
    cost = np.where((vj == wj) & (vk == wk), np.inf, np.minimum(wk - vj, wj - vk))
    d = int(cost.argmin())
    if np.isinf(cost[d]):  # One point with two labels: nothing can part them.
        return
    if (vj[d], wj[d]) == (vk[d], wk[d]):
        wj[d] = vk[d] = (vj[d] + wj[d]) / 2
    elif vj[d] <= vk[d] and wk[d] <= wj[d]:
        _trim(vj, wj, vk, wk, d)
    elif vk[d] <= vj[d] and wj[d] <= wk[d]:
        _trim(vk, wk, vj, wj, d)
    elif vj[d] < vk[d]:
        wj[d] = vk[d] = (wj[d] + vk[d]) / 2
    else:
        wk[d] = vj[d] = (wk[d] + vj[d]) / 2


def _trim(v: Floats, w: Floats, inner_v: Floats, inner_w: Floats, d: int) -> None:
    clearance = CLEARANCE if inner_v[d] == inner_w[d] else 0.0
    if inner_w[d] - v[d] < w[d] - inner_v[d]:
        v[d] = inner_w[d] + min(clearance, (w[d] - inner_w[d]) / 2)
    else:
        w[d] = inner_v[d] - min(clearance, (inner_v[d] - v[d]) / 2)


class _Boxes:
    """One class's boxes while they grow, in arrays with room for one box a point."""

    def __init__(self, capacity: int, dimensions: int) -> None:
        self._corners = np.empty((2, capacity, dimensions), np.float32)
        self._sizes = np.zeros(capacity, np.float32)
        self.v, self.w = self._corners[:, :0]

    def include(self, point: Floats, theta: float, gamma: float) -> int:
        """Expand the best box that passes Eq. 5 or start a new one, and return its index."""
        count = len(self.v)
        gaps = _gaps(self.v, self.w, point)
        fitting = np.flatnonzero(self._sizes[:count] + gaps.sum(axis=1) <= theta * len(point))
        if len(fitting):
            j = int(fitting[_membership(gaps[fitting], gamma).argmax()])
            self.v[j], self.w[j] = np.minimum(self.v[j], point), np.maximum(self.w[j], point)
        else:
            j = count
            self._corners[:, j] = point
            self.v, self.w = self._corners[:, : count + 1]
        self._measure(j)
        return j

    def part_from(self, other: "_Boxes", j: int) -> None:
        """Contract each of these boxes that overlaps box j of `other`."""
        vj, wj, first = other.v[j], other.w[j], slice(_FIRST_DIMENSIONS)
        close = ((self.v[:, first] <= wj[first]) & (vj[first] <= self.w[:, first])).all(axis=1)
        for k in np.flatnonzero(close).tolist():
            if overlapping(self.v[k], self.w[k], vj, wj):
                contract(vj, wj, self.v[k], self.w[k])
                self._measure(k)
                other._measure(j)

    def _measure(self, j: int) -> None:
        self._sizes[j] = (self.w[j] - self.v[j]).sum()


def fit_fmmn(
    features: ArrayLike,
    labels: ArrayLike,
    class_count: int,
    theta: float,
    gamma: float = GAMMA,
) -> Fmmn:
    """Learn in one pass, in the order given: expansion, overlap test, contraction."""
    points, classes = np.asarray(features, np.float32), np.asarray(labels, np.intp)
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    span[span == 0] = 1
    boxes = [_Boxes(count, len(low)) for count in np.bincount(classes, minlength=class_count)]
    for point, label in zip((points - low) / span, classes, strict=True):
        grown = boxes[label]
        j = grown.include(point, theta, gamma)
        for others in boxes:
            if others is not grown:
                others.part_from(grown, j)
    return Fmmn(
        low,
        span,
        np.concatenate([of_class.v for of_class in boxes]),
        np.concatenate([of_class.w for of_class in boxes]),
        np.repeat(np.arange(class_count), [len(of_class.v) for of_class in boxes]),
        class_count,
        gamma,
    )
