"""The sets whose nuclei are known: Herlev's cells, BTTFA's fields and some of LBC's."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.labs import BTTFA_UM_PER_PX, HALVES, LBC_UM_PER_PX
from benchmarks.other_labs.rows import Row, auc, share
from convert.data.classes import known_abnormal
from convert.data.datasets import CellImage
from convert.data.layouts import read_datasets
from convert.data.partly_labelled import Use, read_partly_labelled
from edge.bundle.files import Bundle
from edge.imaging.crops import crop_nucleus
from edge.imaging.decoding import read_image
from edge.imaging.pixels import Pixels
from edge.screening.ensemble import Ensemble
from edge.screening.screener import Screener

HERLEV_UM_PER_PX = 0.201
HERLEV_NUCLEUS = (0, 0, 255)
# A pick is on a nucleus if it is within this many pixels of its mask, each way.
REACH_PX = 2


def _around_its_nucleus(cell: CellImage, crop_um: float) -> Pixels:
    """With the picture's edges repeated, since it ends where the cell does."""
    mask = read_image(next(cell.path.parent.glob(f"{cell.path.stem}-d.*")))
    side = round(crop_um / HERLEV_UM_PER_PX)
    y, x = np.argwhere((mask == HERLEV_NUCLEUS).all(axis=2)).mean(axis=0).astype(int) + side
    padded = np.pad(read_image(cell.path), ((side, side), (side, side), (0, 0)), mode="edge")
    return crop_nucleus(padded, x, y, crop_um, HERLEV_UM_PER_PX)


def herlev(bundle: Bundle, crop_um: float, root: Path, half: str) -> Iterator[Row]:
    data = read_datasets([root], [HERLEV_UM_PER_PX])
    data = data.only(sorted(set(data.groups))[HALVES.index(half) :: 2])
    verdicts = Ensemble(bundle).judge([_around_its_nucleus(c, crop_um) for c in data.cell_images])
    sick, groups = np.array([known_abnormal(n) for n in data.labels]), np.array(data.groups)
    flagged = np.array([verdict.flagged for verdict in verdicts])
    yield auc("AUC", sick, [verdict.abnormality for verdict in verdicts], groups)
    yield share("Abnormal cells flagged", flagged[sick], groups[sick])
    yield share("Normal cells flagged", flagged[~sick], groups[~sick])


def bttfa(screener: Screener, root: Path, half: str) -> Iterator[Row]:
    use = Use.TEST if half == "reported" else Use.VALIDATION
    fields = [f for f in read_partly_labelled([], [(root, BTTFA_UM_PER_PX)]) if f.use is use]
    picks, nuclei = [], []
    for at, field in enumerate(fields):
        pixels = field.read()
        known = field.nuclei(pixels.shape)
        assert known
        numbers = cv2.connectedComponents(known.possible.astype(np.uint8))[1].astype(np.uint16)
        near = cv2.dilate(numbers, np.ones((2 * REACH_PX + 1,) * 2, np.uint8))
        cells = screener.screen(pixels, field.um_per_px).cells
        on = [numbers[cell.y, cell.x] or near[cell.y, cell.x] for cell in cells]
        picks += [(at, bool(number) and number not in on[:n]) for n, number in enumerate(on)]
        nuclei += [(at, numbers[y, x] in on) for x, y in known.sure.astype(int)]
    for name, pairs in (("Picks that are a nucleus, once", picks), ("Large nuclei found", nuclei)):
        groups, hits = map(np.array, zip(*pairs, strict=True))
        yield share(name, hits, groups)


def adequacy(screener: Screener, root: Path) -> Iterator[Row]:
    """On LBC's normal validation slides, against the model-labelled nuclei."""
    labelled, cells, counted = 0, 0, list[tuple[str, bool]]()
    for field in read_partly_labelled([(root, LBC_UM_PER_PX)]):
        if field.use is Use.VALIDATION and (known := field.nuclei((pixels := field.read()).shape)):
            found = screener.screen(pixels, field.um_per_px).cells
            labelled, cells = labelled + len(known.sure), cells + len(found)
            counted += [(field.slide.name, known.possible[c.y, c.x]) for c in found if c.squamous]
    yield "Plainly squamous nuclei; cells; cells counted", f"{labelled}; {cells}; {len(counted)}"
    groups, hits = map(np.array, zip(*counted, strict=True))
    yield share("Counted cells that may be squamous", hits, groups)
