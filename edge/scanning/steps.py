"""A frame after each step of a scan. One with a `fault` passes the later steps untouched."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.base.faults import FrameFault, Oddity
from edge.base.records import Cell
from edge.imaging.registration.footprint import FrameLandmarks
from edge.imaging.review_crops import ReviewCrop
from edge.imaging.views import Views
from edge.scanning.slide_map import Placement
from edge.screening.screener import Detections
from edge.store.slide_record import FrameRecord


@dataclass(frozen=True, eq=False)
class PreparedFrame:
    """It has either a `fault`, or its `views` and `landmarks`. `digest` is of its raw pixels."""

    source: str
    digest: bytes | None
    fault: FrameFault | None = None
    detail: str | None = None
    views: Views | None = None
    landmarks: FrameLandmarks | None = None
    position_um: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class PlacedFrame:
    """It has a `placement` unless it is to be set aside, for the fault in `prepared`."""

    prepared: PreparedFrame
    placement: Placement | None = None


@dataclass(frozen=True, eq=False)
class Findings:
    """What the networks make of a frame. `cells` is by nucleus, and leaves debris out."""

    detections: Detections
    cells: Mapping[int, tuple[Cell, ReviewCrop]]


@dataclass(frozen=True, eq=False)
class JudgedFrame:
    """The record to be stored, and what it adds to the slide's tally."""

    record: FrameRecord
    tally_bits: tuple[int, ...] = ()
    new_area_mm2: float = 0.0
    oddities: tuple[Oddity, ...] = ()
