"""SIPaKMeD's fields and LBC's slides, each through a real scan."""

from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from benchmarks.labs import UNALTERED_UM_PER_PX, Sample, scanned
from benchmarks.other_labs.album import Album
from benchmarks.other_labs.rows import Row, auc, flagged, share
from edge.base.records import Outcome, Slide
from edge.imaging.folders import images_in
from edge.screening.screener import Screener
from edge.store.store import scratch_store
from edge.transfer.cell_pictures import cell_picture


def screened(
    screener: Screener, samples: Sequence[Sample], album: Album
) -> Iterator[tuple[Slide, float]]:
    """Each sample's slide record, and the abnormality of its worst cell."""
    with scratch_store() as store:
        for sample in tqdm(samples, leave=False, disable=None):
            slide = scanned(store, screener, sample)
            top = store.frames.ranking(store.slides.id_of(sample.name))[: album.CELLS]
            scores = [found.cell.abnormality for found in store.frames.cells(top)]
            title = f"{sample.name}: {slide.outcome}, score {slide.score:.2f}"
            album.add(title, [cell_picture(store, cell) for cell in top], scores)
            yield slide, max(scores, default=0)


def sipakmed(screener: Screener, fields: Sequence[Sample], album: Album) -> Iterator[Row]:
    slides, worst = zip(*screened(screener, fields, album), strict=True)
    yield auc("AUC by the worst cell", np.array([f.abnormal for f in fields]), worst, None)
    benign = [slide for slide, field in zip(slides, fields, strict=True) if not field.abnormal]
    yield flagged("Cells of benign fields flagged", benign)
    yield share("Rejected or with no cell", [not slide.cell_count for slide in slides])
    yield share("`unfamiliar`", [slide.unfamiliar for slide in slides])


def lbc(screener: Screener, samples: Sequence[Sample], album: Album) -> Iterator[Row]:
    slides = [slide for slide, _ in screened(screener, samples, album)]
    sick = np.array([sample.abnormal for sample in samples])
    priority = np.array([slide.outcome is Outcome.PRIORITY_REVIEW for slide in slides])
    yield auc("AUC by slide score", sick, [slide.score for slide in slides], None)
    yield share("Abnormal slides with priority", priority[sick])
    yield share("Normal slides with priority", priority[~sick])
    for name, wanted in (("abnormal", sick), ("normal", ~sick)):
        yield flagged(f"Cells of {name} slides flagged", list(compress(slides, wanted)))
    yield share("`unfamiliar`", [slide.unfamiliar for slide in slides])


def unaltered(screener: Screener, root: Path, album: Album) -> Iterator[Row]:
    """Only the abnormal fields of lbc/ were warped, and none of these."""
    samples = [
        Sample(f"unaltered-{of}", of, (*images_in(root / of),), UNALTERED_UM_PER_PX)
        for of in ("NILM", "LSIL")
    ]
    for sample, (slide, _) in zip(samples, screened(screener, samples, album), strict=True):
        counts = f"{slide.flagged_count} of {slide.cell_count} flagged"
        yield f"The {sample.label} slide", f"{counts}, score {slide.score:.2f}, {slide.outcome}"
