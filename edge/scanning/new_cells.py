"""Which of a placed frame's cells the slide has not counted yet."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from edge.base.records import Cell
from edge.imaging.registration.positions import Tracked
from edge.imaging.views import Views
from edge.rules.ledger import cell_effect
from edge.rules.outcome import SlideRule
from edge.scanning.field_map import Placement
from edge.scanning.slide_map import Outdated, SlideMap
from edge.scanning.steps import Findings
from edge.screening.screener import Detections


@dataclass(frozen=True, eq=False)
class NewCells:
    """`effects` is what each cell adds to the counts. `sightings` includes the repeats."""

    cells: tuple[Cell, ...]
    effects: tuple[int, ...]
    sightings: np.ndarray


def likely_new(
    detections: Detections,
    views: Views,
    at: Tracked | None,
    earlier: Iterable[Tracked],
    crop_um: float,
) -> list[int]:
    """A guess at `NucleusMatches.wanted` from the stage's places alone. It only spares work."""
    size, nuclei = views.size_um, detections.nuclei * views.um_per_px
    is_new = np.ones(len(nuclei), bool)
    for shift in (each.at - at.at for each in earlier if at and each.run == at.run):
        if abs(shift.real) < size.real and abs(shift.imag) < size.imag:
            there = nuclei - (shift.real, shift.imag)
            is_new &= np.minimum(there, (size.real, size.imag) - there).min(axis=1) < crop_um / 2
    return list(map(int, np.flatnonzero(is_new)))


class NucleusMatches:
    """A frame's nuclei, set against those of the fields that it overlaps.

    The `wanted` ones are to be judged: those that are new, and those that an edge had cut and that
    are now whole, since half a nucleus can pass for normal.
    """

    def __init__(
        self,
        slide_map: SlideMap,
        placement: Placement,
        detections: Detections,
        views: Views,
        crop_um: float,
        outdated: Outdated | None = None,
    ) -> None:
        nuclei = detections.nuclei
        self._repeats, self._sightings = slide_map.recognise(placement, nuclei, outdated)
        whole = views.to_edge_um(nuclei) >= crop_um / 2
        wanted = ~self._repeats | (whole & ~self._sightings["whole"])
        self.wanted: list[int] = np.flatnonzero(wanted).tolist()
        self._sightings["whole"] |= whole

    def count(self, findings: Findings, rule: SlideRule, fitted: bool) -> NewCells:
        """A repeat is listed again only if it looks worse than it did."""
        sightings, cells, effects = self._sightings.copy(), [], []
        for at in self.wanted:
            if (cell := findings.cells[at]) is None:
                continue
            added = rule.tally_bits(cell, fitted) & ~int(sightings["tally_bits"][at])
            sightings["tally_bits"][at] |= added
            if added or not self._repeats[at]:
                cells.append(replace(cell, second_look=True) if self._repeats[at] else cell)
                effects.append(cell_effect(cells[-1], added, rule))
        return NewCells(tuple(cells), tuple(effects), sightings)
