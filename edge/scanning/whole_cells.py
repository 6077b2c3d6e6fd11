"""Keeping a frame's suspicious cells whole, for the reviewer."""

from collections.abc import Collection

from edge.imaging.review_crops import ReviewCrop, whole_cell_crop
from edge.imaging.views import Views
from edge.rules.gallery import Candidate, is_cut, suspicion_of
from edge.rules.outcome import SlideRule
from edge.scanning.new_cells import NewCells

# A cell this near to one that is kept whole is all but whole in that one's picture.
SHARES_WITHIN_UM = 16


def with_whole_cells(
    new: NewCells, views: Views, abnormal: Collection[str], rule: SlideRule
) -> tuple[ReviewCrop, ...]:
    """Their crops, where each flagged cell's is a wide one, or lies within a graver cell's."""
    flagged = [
        Candidate(
            at,
            suspicion_of(cell, abnormal, rule),
            cell.abnormality,
            is_cut(cell, views.width, views.height, views.um_per_px),
            part=0,
            at=complex(cell.x, cell.y) * views.um_per_px,
        )
        for at, cell in enumerate(new.cells)
        if cell.flagged
    ]
    crops, whole = list(new.crops), list[complex]()
    for each in sorted(flagged, key=lambda candidate: candidate.order):
        if all(abs(each.at - other) > SHARES_WITHIN_UM for other in whole):
            whole.append(each.at)
            crops[each.id] = whole_cell_crop(views.pixels, new.cells[each.id], views.um_per_px)
    return tuple(crops)
