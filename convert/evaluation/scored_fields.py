"""A labelled field after screening, with each labelled nucleus paired to the cell found there."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from convert.data.datasets import Field
from convert.data.matching import match, positions
from edge.base.faults import FrameFault
from edge.base.records import Cell
from edge.screening.screener import Screener


@dataclass(frozen=True)
class ScoredField:
    """All the cells found, and each labelled nucleus with its found cell or None if missed.

    A field with a `fault` was rejected by the frame checks, so all its nuclei were missed.
    """

    found: tuple[Cell, ...]
    labelled: tuple[tuple[str, Cell | None], ...]
    fault: FrameFault | None = None

    def is_normal(self, abnormal: Collection[str]) -> bool:
        return not any(label in abnormal for label, _ in self.labelled)

    def healthy(self, abnormal: Collection[str]) -> list[Cell]:
        """Beside abnormal cells an unlabelled one may be abnormal too, and so is left out."""
        if self.is_normal(abnormal):
            return list(self.found)
        return [cell for label, cell in self.labelled if cell and label not in abnormal]


def score_field(screener: Screener, field: Field) -> ScoredField:
    frame = screener.screen(field.read(), field.um_per_px)
    found = np.array([(cell.x, cell.y) for cell in frame.cells]).reshape(-1, 2)
    partners = match(positions(field.nuclei), found, field.um_per_px)
    labelled = tuple(
        (nucleus.label, frame.cells[at] if at >= 0 else None)
        for nucleus, at in zip(field.nuclei, partners, strict=True)
    )
    return ScoredField(frame.cells, labelled, frame.fault)
