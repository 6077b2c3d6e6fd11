"""A frame after each step of a scan. No network runs on one with a `fault`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from edge.base.faults import FrameFault
from edge.base.records import Cell
from edge.imaging.frame_checks import focus_of
from edge.imaging.pixels import Region
from edge.imaging.registration.footprint import FrameLandmarks
from edge.imaging.registration.positions import FieldPosition, Overlap, Tracked
from edge.imaging.views import Views
from edge.rules.familiarity import FOCUS, MEASURED
from edge.scanning.field_map import Placement
from edge.screening.screener import Detections


@dataclass(frozen=True, eq=False)
class PreparedFrame:
    """It has either a `fault` or `landmarks`. With a fault and `views`, it is a gap.

    `digest` is of its raw pixels. Only the nuclei in a tile's `core` are its own. A `jpeg` that
    it came as holds the very pixels of its views.
    """

    source: str
    digest: bytes | None
    fault: FrameFault | None = None
    detail: str | None = None
    views: Views | None = None
    landmarks: FrameLandmarks | None = None
    position_um: tuple[float, float] | None = None
    tracked: Tracked | None = None
    core: Region | None = None
    jpeg: bytes | None = None

    def named(self, source: str) -> "PreparedFrame":
        return replace(self, source=source)

    @property
    def traits(self) -> dict[str, float]:
        """What is stored of a screened frame, beside the finder's."""
        return {FOCUS: focus_of(self.views), MEASURED: 1.0} if self.views else {}

    def position(self, overlaps: tuple[Overlap, ...] = ()) -> FieldPosition:
        x_um, y_um = self.position_um or (None, None)
        return FieldPosition(overlaps, x_um, y_um, self.tracked)


@dataclass(frozen=True, eq=False)
class PlacedFrame:
    """It has a `placement` unless it is to be set aside, for the fault in `prepared`.

    It is a sharper retake of the `softer` fields.
    """

    prepared: PreparedFrame
    placement: Placement | None = None
    softer: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Findings:
    """What the networks make of a frame. `cells` has the judged nuclei, and None for debris."""

    detections: Detections
    cells: Mapping[int, Cell | None]
