"""A share of what was counted, with its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

_Z = 1.96


@dataclass(frozen=True)
class Rate:
    """So many `of` so many, and the 95% interval of that share."""

    count: int
    of: int
    low: float
    high: float

    @classmethod
    def counted(cls, count: float, of: int, trials: int | None = None) -> Self:
        """Wilson's interval, as wide as if there were only so many independent `trials`."""
        if not (n := of if trials is None else min(of, trials)):
            return cls(0, 0, 0.0, 1.0)
        share = min(1, count / of)
        middle, shrink = share + _Z**2 / (2 * n), 1 + _Z**2 / n
        half = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
        low, high = (round(abs(middle + side * half) / shrink, 3) for side in (-1, 1))
        return cls(round(count), of, low, high)

    @classmethod
    def of_those(cls, hits: Sequence[bool]) -> Self:
        return cls.counted(sum(hits), len(hits))

    @property
    def share(self) -> float:
        return self.count / max(1, self.of)
