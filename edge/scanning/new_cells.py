"""Screening a placed frame for the cells that the slide has not counted yet."""

from dataclasses import dataclass, replace

import numpy as np

from edge.base.records import Cell
from edge.rules.outcome import SlideRule
from edge.scanning.slide_map import Ground, Placement
from edge.scanning.workup import Workup


@dataclass(frozen=True, eq=False)
class NewCells:
    """`marks` is what each cell adds to the counts. `sightings` includes the repeats."""

    cells: tuple[Cell, ...]
    marks: tuple[int, ...]
    sightings: np.ndarray
    oddities: tuple[str, ...]


def screen_new_cells(
    workup: Workup, rule: SlideRule, ground: Ground, placement: Placement
) -> NewCells:
    """Half a nucleus can pass for normal, so one that an edge cut is judged again once whole."""
    survey, views = workup.survey(), workup.views
    nuclei = survey.nuclei
    repeats, sightings = ground.recognise(placement, nuclei)
    to_edge = np.minimum(nuclei, (views.width, views.height) - nuclei).min(axis=1)
    whole = to_edge * views.um_per_px >= workup.crop_um / 2
    wanted = np.flatnonzero(~repeats | (whole & ~sightings["whole"])).tolist()
    cells, marks = [], []
    for at, cell in zip(wanted, workup.cells(wanted), strict=True):
        if cell is None:
            continue
        added = rule.marks(cell) & ~int(sightings["marks"][at])
        sightings["marks"][at] |= added
        if added or not repeats[at]:
            cells.append(replace(cell, second_look=bool(repeats[at])))
            marks.append(added)
    sightings["whole"] |= whole
    return NewCells(tuple(cells), tuple(marks), sightings, survey.oddities)
