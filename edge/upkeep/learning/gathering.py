"""Sampling a diagnosed slide's cells, and judging them afresh from their stored pictures.

Another bundle or version may have screened the slide, so no stored opinion serves.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from edge.base.records import Cell
from edge.bundle.files import Bundle
from edge.imaging.crops import crop_single_cell
from edge.imaging.cuts import cut_out
from edge.imaging.jpeg import picture_in
from edge.imaging.pixels import Pixels
from edge.imaging.stain import measure_stain
from edge.rules.marks import CellKey
from edge.rules.outcome import SlideRule
from edge.screening.ensemble import Ensemble, Examined
from edge.store.records import StoredCell
from edge.store.store import Store
from edge.transfer.summary import SlideSummary
from edge.upkeep.learning.known_slide import KnownSlide

# Of each slide: its most suspicious cells, and so many spread evenly over the rest.
TOP_CELLS, OTHER_CELLS = 150, 250
# A missed cell was given no detail. Its field's picture serves if it shows chromatin.
COARSEST_UM_PER_PX = 0.5


def sample(ranking: Sequence[CellKey]) -> dict[CellKey, float]:
    """Cells, each with how many it stands for."""
    top, rest = ranking[:TOP_CELLS], ranking[TOP_CELLS:]
    count = min(len(rest), OTHER_CELLS)
    others = {rest[int((at + 0.5) * len(rest) / count)]: len(rest) / count for at in range(count)}
    return dict.fromkeys(top, 1.0) | others


def _afresh(
    store: Store, bundle: Bundle, ensemble: Ensemble, cells: list[StoredCell]
) -> Iterator[tuple[StoredCell, Examined]]:
    crop_um, cut = bundle.manifest.crop_um, bundle.manifest.cut
    assert cut
    for field_id, grouped in groupby(cells, lambda found: found.field_id):
        picture, crops = store.pictures.field(field_id), list[tuple[StoredCell, Pixels]]()
        field = np.asarray(picture_in(picture.jpeg))
        in_field = []
        for found in grouped:
            kept = store.pictures.crop(found.id) if crop_um and isinstance(found.id, int) else None
            if kept and kept.side_um:
                pixels = np.asarray(picture_in(kept.jpeg))
                crops.append((found, crop_single_cell(pixels, crop_um, kept.um_per_px)))
            elif kept or not crop_um or picture.um_per_px <= COARSEST_UM_PER_PX:
                in_field.append(found)
        if in_field:
            zoom = picture.width / picture.source_width
            places = (zoom * np.array([(f.cell.x, f.cell.y) for f in in_field])).round().astype(int)
            crops += zip(in_field, cut_out(field, places, picture.um_per_px, cut), strict=True)
        examined = ensemble.examine([crop for _, crop in crops], measure_stain(field))
        yield from zip((found for found, _ in crops), examined, strict=True)


def known_slide(
    store: Store, bundle: Bundle, rule: SlideRule, ensemble: Ensemble, summary: SlideSummary
) -> KnownSlide | None:
    """None if it has no cell to learn from."""
    stored, labels = summary.stored, summary.labels
    with store.snapshot():
        stands_for = sample(store.frames.ranking(stored.id))
        chosen = store.frames.cells({**stands_for, **labels})
        # At a wrong scale or in swapped colours, cells do not look like the site's.
        fields = {found.field_id for found in chosen}
        sound = {n for n in fields if not store.frames.get(stored.id, n).fault}
        chosen = [
            found
            for found in sorted(chosen, key=lambda found: found.field_id)
            if found.field_id in sound and not found.dropped
        ]
        judged = [found for found in chosen if found.cell.members or found.id in labels]
        pairs = list(_afresh(store, bundle, ensemble, judged))
    if not (chosen and summary.diagnosis):
        return None
    cells = [
        Cell(**vars(fresh.verdict), x=0, y=0, certainty=found.cell.certainty)
        for found, fresh in pairs
    ]
    marked = {cell: stored.is_abnormal(label) for cell, label in labels.items()}
    features = np.array([fresh.features for _, fresh in pairs], np.float32)
    signs = np.array([[sign.shown_by(cell) for sign in rule.signs] for cell in cells], bool)
    return KnownSlide(
        barcode=stored.barcode,
        uid=stored.uid,
        diagnosis=summary.diagnosis,
        cell_count=max(1, round(sum(stands_for.get(found.id, 0) for found in chosen))),
        features=features.reshape(len(cells), ensemble.feature_count),
        memberships=np.array([cell.fmmn.membership for cell in cells if cell.fmmn]),
        scores=np.array([cell.abnormality for cell in cells]),
        least_scores=np.array([fresh.least_score for _, fresh in pairs]),
        certainties=np.array([cell.certainty for cell in cells]),
        signs=signs.reshape(len(cells), len(rule.signs)),
        stands_for=np.array([stands_for.get(found.id, 0.0) for found, _ in pairs]),
        marks=np.array([marked.get(found.id, np.nan) for found, _ in pairs], float),
        triage_missed=any(
            marked.get(found.id) and (found.cell.audited or not found.cell.members)
            for found in judged
            if not found.missed
        ),
    )
