"""What a site has learnt, and how it moves a cell's abnormality."""

import hashlib
import io
from dataclasses import asdict, dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from edge.rules.fmmn import Fmmn

VERSION_DIGITS = 12
# Logits for each unit of lead past the margin, and the most that a score is lowered by. That takes
# 0.6 to 0.27, so no learning can hide a cell that the members are at all sure of.
GAIN = 6.0
MOST_LOWERED = 1.4
# A lead is never more than 1, so this margin switches its direction off.
NEVER = 1.0


class Kind(IntEnum):
    """The FMMN's classes. The bundle's own boxes keep the site's away from cells that it knows."""

    SITE_NORMAL = 0
    SITE_ABNORMAL = 1
    BUNDLE_NORMAL = 2
    BUNDLE_ABNORMAL = 3


def leads(memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From -1 to 1, how much nearer each cell is to the site's normal boxes than to any others;
    and likewise to its abnormal boxes."""
    distances = 1 - memberships.astype(float)

    def lead(own: Kind) -> np.ndarray:
        near, far = distances[:, own], np.delete(distances, own, axis=1).min(axis=1)
        return np.asarray((far - near) / (far + near + 1e-9))

    return lead(Kind.SITE_NORMAL), lead(Kind.SITE_ABNORMAL)


def shifted(
    scores: np.ndarray, memberships: np.ndarray, lower_margin: float, raise_margin: float
) -> np.ndarray:
    """A cell whose leads are within the margins keeps its score exactly."""
    normal, abnormal = leads(memberships)
    lowered = (GAIN * (normal - lower_margin)).clip(0, MOST_LOWERED)
    shift = (GAIN * (abnormal - raise_margin)).clip(0) - lowered
    odds = scores * np.exp(shift)
    return np.where(shift == 0, scores, odds / np.maximum(odds + 1 - scores, 1e-30))


@dataclass(frozen=True, eq=False)
class Site:
    """`axes` (features, dimensions) takes a member's features to where the hyperboxes lie.

    It `distrusts_triage` once a reviewer has found abnormal a cell that triage would clear.
    """

    axes: np.ndarray
    network: Fmmn
    lower_margin: float = NEVER
    raise_margin: float = NEVER
    distrusts_triage: bool = False

    def memberships(self, features: np.ndarray) -> np.ndarray:
        return self.network.memberships(features @ self.axes)

    def adjusted(self, features: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return shifted(scores, self.memberships(features), self.lower_margin, self.raise_margin)

    @cached_property
    def content(self) -> bytes:
        file, margins = io.BytesIO(), (self.lower_margin, self.raise_margin)
        settings: dict[str, Any] = {"margins": margins, "distrusts_triage": self.distrusts_triage}
        np.savez(file, axes=self.axes, **settings, **asdict(self.network))
        return file.getvalue()

    @cached_property
    def version(self) -> str:
        """A digest of the values, which no change in NumPy's file format alters."""
        network, settings = self.network, (self.lower_margin, self.raise_margin)
        parts = self.axes, network.low, network.span, network.v, network.w, network.labels
        digest = hashlib.sha256()
        for part in (*parts, [*settings, network.gamma, self.distrusts_triage]):
            digest.update(np.asarray(part, "<f8").tobytes())
        return digest.hexdigest()[:VERSION_DIGITS]


def parse_site(content: bytes) -> Site:
    with np.load(io.BytesIO(content)) as saved:
        arrays = {name: saved[name] for name in ("low", "span", "v", "w", "labels")}
        network = Fmmn(**arrays, class_count=len(Kind), gamma=float(saved["gamma"]))
        lower, higher = saved["margins"].tolist()
        return Site(saved["axes"], network, lower, higher, bool(saved["distrusts_triage"]))
