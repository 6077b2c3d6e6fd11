"""The geometry of small plots. A template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from edge.upkeep.quality.drift import Point

WIDTH, HEIGHT = 340, 130
LEFT, RIGHT, TOP, BOTTOM = 46, 320, 10, 108
_MOST_LABELS = 5


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    says: str


@dataclass(frozen=True)
class Plot:
    """A line for each rig. Ticks are a place and its label."""

    title: str
    lines: list[list[Dot]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    width: int = WIDTH
    height: int = HEIGHT
    left: int = LEFT
    right: int = RIGHT


def _levels(values: Sequence[float], least_span: float) -> list[float]:
    """Round ones around the values. With a `least_span`, a steady measure looks steady."""
    low, high = min(values), max(values)
    spare = max(0, least_span - (high - low)) / 2
    low = max(0, low - spare) if low >= 0 else low - spare
    high = max(high, low + least_span)
    power = 10 ** math.floor(math.log10((high - low) / 3))
    step = next(n * power for n in (1, 2, 5, 10) if (high - low) / (n * power) <= 3)
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def plot_of(
    title: str,
    series: Sequence[Sequence[Point]],
    slots: dict[str, str],
    least_span: float,
    form: str,
) -> Plot:
    """`slots` are the months or days in order, each with its label. `form` formats a value."""
    levels = _levels([point.median for points in series for point in points], least_span)
    xs = {when: LEFT + (RIGHT - LEFT) * at / (len(slots) - 1) for at, when in enumerate(slots)}

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - levels[0]) / (levels[-1] - levels[0]), 1)

    def dot(point: Point) -> Dot:
        return Dot(
            round(xs[point.when], 1), y(point.median), f"{point.when}: {point.median:{form}}"
        )

    labelled = [*slots][:: -math.ceil(len(slots) / _MOST_LABELS)]
    return Plot(
        title=title,
        lines=[[dot(point) for point in points if point.when in xs] for points in series],
        x_ticks=[(round(xs[when], 1), slots[when]) for when in labelled],
        y_ticks=[(y(level), f"{level:{form}}") for level in levels],
    )
