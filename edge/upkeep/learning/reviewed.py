"""Gathering the cells of signed slides, and judging them afresh from their stored pictures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from edge.bundle.files import Bundle
from edge.imaging.crops import crop_single_cell
from edge.imaging.decoding import Pixels
from edge.imaging.jpeg import picture_in
from edge.imaging.stain import measure_stain
from edge.rules.bethesda import Result
from edge.screening.ensemble import Ensemble
from edge.store.records import StoredCell
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summaries_of
from edge.upkeep.learning.examples import Examples

# These bound the work, to some minutes on a small computer. The latest slides are taken.
MOST_SLIDES_OF_A_KIND = 40
MOST_UNMARKED_CELLS = 300


@dataclass(frozen=True, eq=False)
class ReviewedSlide:
    """`triage_missed` says that one of its abnormal cells is one that triage would clear."""

    is_abnormal: bool
    known: Examples
    triage_missed: bool = False


def signed_slides(store: Store) -> list[SlideSummary]:
    """Those with a result that stands, from this rig's own microscope. Oldest first."""
    taken: Counter[bool] = Counter()
    chosen = []
    for summary in summaries_of(store, reversed(store.slides.own_ids())):
        final = summary.standing.final
        if final and final.statement.result and not summary.stored.synthetic:
            taken[final.statement.abnormal] += 1
            if taken[final.statement.abnormal] <= MOST_SLIDES_OF_A_KIND:
                chosen.append(summary)
    return chosen[::-1]


def _decoded(jpeg: bytes) -> Pixels:
    return np.asarray(picture_in(jpeg))


def _afresh(
    store: Store, bundle: Bundle, ensemble: Ensemble, cells: list[StoredCell]
) -> Iterator[tuple[np.ndarray, float]]:
    """Another bundle may have screened them, so nothing that was stored of its opinion serves."""
    for field_id, grouped in groupby(cells, lambda found: found.field_id):
        stain = measure_stain(_decoded(store.pictures.field(field_id).jpeg))
        kept = (store.pictures.crop(each.id) for each in grouped if isinstance(each.id, int))
        crops = [
            crop_single_cell(_decoded(crop.jpeg), bundle.manifest.crop_um, crop.um_per_px)
            for crop in kept
        ]
        scores = [verdict.abnormality for verdict in ensemble.judge(crops, stain)]
        yield from zip(ensemble.features(crops, stain), scores, strict=True)


def reviewed_slide(
    store: Store, bundle: Bundle, ensemble: Ensemble, summary: SlideSummary
) -> ReviewedSlide | None:
    """All of a slide signed NILM is normal. On any other, only marked cells are known."""
    stored, labels, final = summary.stored, summary.labels, summary.standing.final
    is_normal = bool(final and final.statement.result is Result.NILM)
    everyone = store.frames.cells(store.frames.cells_as_found(stored.id))
    unmarked = [f.id for f in everyone if is_normal and f.id not in labels and f.cell.members]
    sampled = set(unmarked[:: max(1, -(-len(unmarked) // MOST_UNMARKED_CELLS))])
    chosen = [found for found in everyone if found.id in labels or found.id in sampled]
    if not chosen:
        return None
    features, scores = map(np.array, zip(*_afresh(store, bundle, ensemble, chosen), strict=True))
    abnormal = np.array([stored.is_abnormal(labels.get(found.id)) for found in chosen])
    cleared = np.array([found.cell.audited or not found.cell.members for found in chosen])
    missed = bool((abnormal & cleared).any())
    return ReviewedSlide(not is_normal, Examples(features, scores, abnormal), missed)
