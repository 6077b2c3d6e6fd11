"""Refusing members that do well on their own kind of picture, and fail on what the rig cuts."""

from convert.evaluation.evaluate import EvaluatedCells
from edge.base.errors import ConversionError

# Of plainly normal cells: so many more are flagged in fields than as single images.
MOST_EXCESS = 0.5
LEAST_CELLS = 50


def refuse_a_misfit(evaluated: EvaluatedCells) -> None:
    """Where it was tried on both."""
    judged, cells = evaluated.judged, evaluated.figures.cells
    counts = [(each.flagged, each.cells) for each in judged["fields"] if not each.abnormal]
    counts += [(each.alerted, 1) for each in judged["nuclei in fields"] if not each.abnormal]
    flagged, total = (sum(pair[at] for pair in counts) for at in (0, 1))
    if total < LEAST_CELLS or not cells or cells.specificity is None:
        return
    if flagged / total > 1 - cells.specificity + MOST_EXCESS:
        raise ConversionError(
            f"The members flag {1 - cells.specificity:.0%} of the normal images, but {flagged} of"
            f" {total} normal cells in fields, so no bundle was written: check --crop, and each"
            " folder's --um-per-px."
        )
