"""Screening with a version that release 0.2.0 learnt. No such version is made any more."""

from collections.abc import Mapping

import numpy as np

from edge.rules.fmmn import Fmmn

# The classes of its hyperboxes. The last two are the bundle's normal and abnormal cells.
SITE_NORMAL, SITE_ABNORMAL, CLASS_COUNT = 0, 1, 4
# Logits for each unit of lead past the margin, and the most that a score is lowered by.
GAIN, MOST_LOWERED = 6.0, 1.4


class HyperboxSite:
    """It moves a cell by its *lead*: how much nearer it is to the site's boxes than to others."""

    def __init__(self, saved: Mapping[str, np.ndarray]) -> None:
        boxes = {name: saved[name] for name in ("low", "span", "v", "w", "labels")}
        self._network = Fmmn(**boxes, class_count=CLASS_COUNT, gamma=float(saved["gamma"]))
        self._axes, self._margins = saved["axes"], saved["margins"].tolist()
        self.distrusts_triage = bool(saved["distrusts_triage"])
        self.lines: dict[str, float] = {}

    def shifts(self, features: np.ndarray, _memberships: np.ndarray) -> np.ndarray:
        points = [row @ self._axes for row in features]
        distances = 1 - self._network.memberships(points).astype(float)

        def pull(own: int) -> np.ndarray:
            near, far = distances[:, own], np.delete(distances, own, axis=1).min(axis=1)
            lead = (far - near) / (far + near + 1e-9)
            return np.asarray(GAIN * (lead - self._margins[own])).clip(0)

        return np.asarray(pull(SITE_ABNORMAL) - pull(SITE_NORMAL).clip(max=MOST_LOWERED))
