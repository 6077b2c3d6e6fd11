"""How each rig's stain, focus and flags have moved, from what its scans stored of them."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from edge.base.errors import DamageError
from edge.base.records import Origin
from edge.rules.familiarity import DEPTH, FOCUS, MEASURED, PURPLE
from edge.store.months import Scanned
from edge.store.slide_record import RigName
from edge.store.store import Store

MONTHS_SHOWN = 12
# Of each earlier month, spread evenly over it. That bounds the work, and is enough for a median.
SLIDES_SAMPLED = 100
_UNKNOWN_RIG = RigName("", "")


class Measure(StrEnum):
    STAIN_DEPTH = "stain_depth"
    STAIN_COLOUR = "stain_colour"
    FOCUS = "focus"
    FLAG_RATE = "flag_rate"


_TRAITS = {Measure.STAIN_DEPTH: DEPTH, Measure.STAIN_COLOUR: PURPLE, Measure.FOCUS: FOCUS}


@dataclass(frozen=True)
class Point:
    """The median of so many slides of a month or a day."""

    when: str
    slides: int
    median: float


@dataclass(frozen=True)
class Trend:
    """`months` end with the one that was asked for, if it has slides. `days` are of that one."""

    months: tuple[Point, ...]
    days: tuple[Point, ...]


@dataclass(frozen=True)
class RigDrift:
    """`rig` is empty for slides that came without word of theirs."""

    rig: str
    laboratory: str
    trends: dict[Measure, Trend]


def months_up_to(month: str) -> list[str]:
    last = int(month[:4]) * 12 + int(month[5:]) - 1
    return [f"{n // 12:04}-{n % 12 + 1:02}" for n in range(last - MONTHS_SHOWN + 1, last + 1)]


def _value(scanned: Scanned, measure: Measure) -> float | None:
    """A trait is the mean of its fields. Release 0.2.0 stored none."""
    if measure is Measure.FLAG_RATE:
        cells = scanned.slide.cell_count
        return scanned.slide.flagged_count / cells if cells else None
    total, fields = scanned.traits.get(_TRAITS[measure]), scanned.traits.get(MEASURED, 0)
    return total / fields if total is not None and fields >= 1 else None


def _points(values: Iterable[tuple[str, float]]) -> tuple[Point, ...]:
    groups = defaultdict[str, list[float]](list)
    for when, value in values:
        groups[when].append(value)
    return tuple(
        Point(when, len(group), round(statistics.median(group), 4))
        for when, group in sorted(groups.items())
    )


def _trend(slides: Sequence[Scanned], measure: Measure, month: str) -> Trend:
    values = [(s.started_at, v) for s in slides if (v := _value(s, measure)) is not None]
    days = ((at[:10], value) for at, value in values if at.startswith(month))
    return Trend(_points((at[:7], value) for at, value in values), _points(days))


def _sample(slide_ids: list[int]) -> list[int]:
    step = max(1, len(slide_ids) / SLIDES_SAMPLED)
    count = min(len(slide_ids), SLIDES_SAMPLED)
    return [slide_ids[math.floor(at * step)] for at in range(count)]


def drift_of(store: Store, month: str, slide_ids: Sequence[int]) -> tuple[RigDrift, ...]:
    """Of the rigs that scanned these slides, which are the month's."""
    earlier = [n for m in months_up_to(month)[:-1] for n in _sample(store.months.slide_ids(m))]
    own, names, by_rig = store.rigs.own(), {}, defaultdict[str, list[Scanned]](list)
    for slide_id in (*earlier, *slide_ids):
        with suppress(DamageError):
            scanned = store.months.scanned(slide_id)
            rig = (store.rigs.of_received(slide_id) if scanned.received else own) or _UNKNOWN_RIG
            if not scanned.apart and scanned.slide.origin is not Origin.SIMULATOR:
                names[rig.id] = rig.laboratory
                by_rig[rig.id].append(scanned)
    drifts = (
        RigDrift(rig, names[rig], {each: _trend(slides, each, month) for each in Measure})
        for rig, slides in sorted(by_rig.items(), key=lambda each: (names[each[0]], each[0]))
    )
    return tuple(each for each in drifts if any(trend.days for trend in each.trends.values()))
