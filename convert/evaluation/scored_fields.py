"""A labelled field after screening, with each labelled nucleus paired to the cell found there."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from convert.data.datasets import Field
from convert.data.matching import match, positions
from edge.base.records import Cell
from edge.screening.screener import Screener


@dataclass(frozen=True)
class ScoredField:
    """All the cells found, and each labelled nucleus with its found cell or None if missed."""

    found: tuple[Cell, ...]
    labelled: tuple[tuple[str, Cell | None], ...]

    def is_normal(self, abnormal: Collection[str]) -> bool:
        return not any(label in abnormal for label, _ in self.labelled)

    def healthy(self, abnormal: Collection[str]) -> list[Cell]:
        """Beside abnormal cells an unlabelled one may be abnormal too, and so is left out."""
        if self.is_normal(abnormal):
            return list(self.found)
        return [cell for label, cell in self.labelled if cell and label not in abnormal]


def score_field(screener: Screener, field: Field, um_per_px: float) -> ScoredField:
    cells = screener.screen(field.read(), um_per_px).cells
    found = np.array([(cell.x, cell.y) for cell in cells]).reshape(-1, 2)
    partners = match(positions(field.nuclei), found, um_per_px)
    labelled = zip(field.nuclei, partners, strict=True)
    return ScoredField(
        cells, tuple((n.label, cells[at] if at >= 0 else None) for n, at in labelled)
    )
