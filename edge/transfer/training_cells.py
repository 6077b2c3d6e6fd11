"""Signed cells as class folders with a subfolder for each slide, which `edge-convert train` reads.

They are not written as fields with a table of nuclei: a reviewer labels only some cells of a
field, and the finder would learn that the rest are background.
"""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.imaging.crops import window
from edge.imaging.jpeg import picture_in
from edge.imaging.review_crops import REVIEW_CROP_PX, REVIEW_CROP_UM
from edge.rules.marks import CellKey, Spot
from edge.store.store import Store
from edge.transfer.cell_pictures import cell_square
from edge.transfer.files import new_folder, safe_name
from edge.transfer.summary import summaries_of

UM_PER_PX = REVIEW_CROP_UM / REVIEW_CROP_PX


def _png(store: Store, cell: CellKey, um_per_px: float) -> bytes:
    """Mirrored past the field's edge, as the models see a cell."""
    stored = None
    if not (isinstance(cell, Spot) or store.archived.kept_picture(cell)):
        stored = store.pictures.crop(cell)
    if stored is None or stored.side_um < REVIEW_CROP_UM - stored.um_per_px:
        square = np.asarray(cell_square(store, cell, REVIEW_CROP_UM, um_per_px))
        (found,), half = store.frames.cells([cell]), len(square) // 2
        field, x, y = store.frames.field(found.field_id), found.cell.x, found.cell.y
        edges = -x, -y, field.width - x, field.height - y
        left, top, right, bottom = (
            max(0, half + round(edge * field.um_per_px / um_per_px)) for edge in edges
        )
        inside = square[top : max(bottom, top + 1), left : max(right, left + 1)]
        picture = Image.fromarray(window(inside, -left, -top, len(square), len(square)))
    else:
        crop, side = picture_in(stored.jpeg), round(REVIEW_CROP_UM / um_per_px)
        rim = max(0, crop.width - REVIEW_CROP_UM / stored.um_per_px) / 2
        middle = rim, rim, crop.width - rim, crop.height - rim
        picture = crop.resize((side, side), Image.Resampling.LANCZOS, middle)
    picture.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _name(cell: CellKey) -> str:
    return f"missed-{cell.frame}-{cell.x}-{cell.y}" if isinstance(cell, Spot) else str(cell)


def _files(store: Store, slide_ids: Sequence[int], um_per_px: float) -> Iterator[tuple[str, bytes]]:
    count = 0
    for summary in summaries_of(store, slide_ids):
        stored = summary.stored
        if not summary.standing.final:
            continue
        # With part of the uid, so that no two slides share a folder, whatever their IDs.
        slide = f"{safe_name(stored.slide.barcode)}-{stored.uid[:8]}"
        shared = store.reviews.numbers(stored.id).shared
        for cell, label in summary.labels.items():
            if label in stored.classes:
                count += 1
                name = f"{safe_name(label)}/{slide}/{_name(shared(cell))}.png"
                yield name, _png(store, cell, um_per_px)
    if not count:
        raise CallError(_("None of these slides has signed cells to train on."))
    advice = (
        "Cells labelled by the reviewers who signed their slides, one subfolder a slide.\n"
        f"Train with: edge-convert train THIS_FOLDER --out RUN --um-per-px {um_per_px:g}\n"
    )
    yield "README.txt", advice.encode()


def write_cell_archive(store: Store, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in _files(store, slide_ids, UM_PER_PX):
            archive.writestr(zipfile.ZipInfo(name), content)


def write_cell_folder(
    store: Store, slide_ids: Sequence[int], folder: Path, um_per_px: float = UM_PER_PX
) -> None:
    """Never into a folder in use, where a cell that was relabelled would be in two classes."""
    new_folder(folder, _files(store, slide_ids, um_per_px))
