"""All the work on a frame that needs neither the store nor the slide's other frames.

It can therefore be done ahead, on several frames at once.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.base.records import Cell
from edge.imaging.decoding import Pixels
from edge.imaging.review_crops import ReviewCrop, review_crop
from edge.imaging.views import Views
from edge.scanning.slide_map import Landscape
from edge.screening.screener import Detections, Screener
from edge.screening.site import Site


def digest_of(pixels: Pixels) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(pixels).data).digest()


class Workup:
    """Each part is worked out when first asked for, and is the same whatever else was asked."""

    def __init__(self, views: Views, screener: Screener, site: Site | None) -> None:
        self.views, self.landscape = views, Landscape(views.texture)
        self.crop_um = screener.crop_um
        self._screener, self._site = screener, site
        self._survey: Detections | None = None
        self._cells: dict[int, Cell | None] = {}
        self._crops: dict[tuple[int, int], ReviewCrop] = {}

    def survey(self) -> Detections:
        if self._survey is None:
            views, screener = self.views, self._screener
            self._survey = screener.locate(views)
        return self._survey

    def cells(self, wanted: Sequence[int]) -> list[Cell | None]:
        """A cell for each `wanted` nucleus of the survey, or None where it is only debris."""
        if missing := [at for at in wanted if at not in self._cells]:
            judged = self._screener.judge(self.views, self.survey(), missing, self._site)
            self._cells.update(zip(missing, judged, strict=True))
        return [self._cells[at] for at in wanted]

    def crop(self, cell: Cell) -> ReviewCrop:
        if (cell.x, cell.y) not in self._crops:
            self._crops[cell.x, cell.y] = review_crop(self.views.pixels, cell, self.views.um_per_px)
        return self._crops[cell.x, cell.y]

    def complete(self) -> None:
        """Do all that might be asked for, so that the screener is free for another frame."""
        for cell in filter(None, self.cells(range(len(self.survey().nuclei)))):
            self.crop(cell)


@dataclass(frozen=True, eq=False)
class Inspection:
    """A frame's `workup` if it passed the checks, and otherwise the advice on its `fault`.

    It has neither if the scan has screened these very pixels already.
    """

    digest: bytes
    fault: str | None = None
    workup: Workup | None = None
