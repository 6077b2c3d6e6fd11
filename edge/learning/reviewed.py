"""Gathering the cells of signed slides, and judging them afresh from their stored pictures."""

import io
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
from PIL import Image

from edge.bundle import Bundle
from edge.crops import crop_single_cell
from edge.ensemble import Ensemble
from edge.export.dossier import Dossier, dossiers_of
from edge.images import Pixels
from edge.learning.examples import Examples
from edge.records import Cell
from edge.signoff import Result
from edge.stain import measure_stain
from edge.store import gallery

# These bound the work, to some minutes on a small computer. The latest slides are taken.
MOST_SLIDES_OF_A_KIND = 40
MOST_UNMARKED_CELLS = 300


@dataclass(frozen=True, eq=False)
class ReviewedSlide:
    """`examples` has a row for each of `cells`, whose truth is known only where `is_known`.

    Each unmarked cell stands for `weights` of the slide's, as they are a sample.
    """

    name: str
    is_abnormal: bool
    cell_count: int
    cells: tuple[Cell, ...]
    examples: Examples
    is_known: np.ndarray
    weights: np.ndarray
    triage_missed: bool

    @property
    def known(self) -> Examples:
        return self.examples[self.is_known]


def signed_slides(db: sqlite3.Connection) -> list[Dossier]:
    """Those with a result that stands, from this rig's own microscope. Oldest first."""
    query = "SELECT id FROM slides WHERE id NOT IN (SELECT slide_id FROM received_slides)"
    numbers = [row[0] for row in db.execute(f"{query} ORDER BY id DESC")]
    taken: Counter[bool] = Counter()
    chosen = []
    for dossier in dossiers_of(db, numbers):
        final = dossier.standing.final
        if final and final.statement.result and not dossier.stored.synthetic:
            taken[final.statement.abnormal] += 1
            if taken[final.statement.abnormal] <= MOST_SLIDES_OF_A_KIND:
                chosen.append(dossier)
    return chosen[::-1]


def _decoded(jpeg: bytes) -> Pixels:
    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
        return np.asarray(picture.convert("RGB"))


def _afresh(
    db: sqlite3.Connection, bundle: Bundle, ensemble: Ensemble, cells: list[gallery.StoredCell]
) -> Iterator[tuple[Cell, np.ndarray]]:
    """Another bundle may have screened them, so nothing that was stored of its opinion serves."""
    for field_id, grouped in groupby(cells, lambda found: found.field_id):
        stain, of_field = measure_stain(_decoded(gallery.field_jpeg(db, field_id))), list(grouped)
        crops = [
            crop_single_cell(_decoded(jpeg), bundle.manifest.crop_um, um_per_px)
            for jpeg, um_per_px in (gallery.crop_of(db, found.id) for found in of_field)
        ]
        judged = ensemble.judge(crops, stain), ensemble.features(crops, stain)
        for found, verdict, features in zip(of_field, *judged, strict=True):
            yield Cell(found.cell.x, found.cell.y, verdict, found.cell.certainty), features


def reviewed_slide(
    db: sqlite3.Connection, bundle: Bundle, ensemble: Ensemble, dossier: Dossier
) -> ReviewedSlide | None:
    """All of a slide signed NILM is normal. On any other, only marked cells are known."""
    stored, labels, final = dossier.stored, dossier.labels, dossier.standing.final
    is_normal = bool(final and final.statement.result is Result.NILM)
    everyone = gallery.stored_cells(db, gallery.cells_as_found(db, stored.id))
    unmarked = [
        found for found in everyone if found.id not in labels and found.cell.verdict.members
    ]
    step = max(1, -(-len(unmarked) // MOST_UNMARKED_CELLS))
    sampled = {found.id for found in islice(unmarked, 0, None, step)}
    chosen = [found for found in everyone if found.id in labels or found.id in sampled]
    if not chosen:
        return None
    cells, features = zip(*_afresh(db, bundle, ensemble, chosen), strict=True)
    marked = np.array([found.id in labels for found in chosen])
    abnormal = np.array([stored.is_abnormal(labels.get(found.id)) for found in chosen])
    cleared = np.array([found.cell.audited or not found.cell.verdict.members for found in chosen])
    scores = np.array([cell.verdict.abnormality for cell in cells])
    return ReviewedSlide(
        name=stored.slide.slide,
        is_abnormal=not is_normal,
        cell_count=stored.slide.cell_count,
        cells=cells,
        examples=Examples(np.array(features), scores, abnormal),
        is_known=marked | is_normal,
        weights=np.where(marked, 1, len(unmarked) / max(1, len(sampled))),
        triage_missed=bool((abnormal & cleared).any()),
    )
