"""Signed cells as class folders with a subfolder for each slide, which `edge-convert train` reads.

They are not written as fields with a table of nuclei: a reviewer labels only some cells of a
field, and the finder would learn that the rest are background.
"""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from PIL import Image

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.imaging.review_crops import REVIEW_CROP_PX, REVIEW_CROP_UM
from edge.store.store import Store
from edge.transfer.files import new_folder, safe_name
from edge.transfer.summary import summaries_of

UM_PER_PX = REVIEW_CROP_UM / REVIEW_CROP_PX


def _png(store: Store, cell_id: int, um_per_px: float) -> bytes:
    stored = store.pictures.crop(cell_id)
    png = io.BytesIO()
    with Image.open(io.BytesIO(stored.jpeg), formats=["JPEG"]) as crop:
        side = round(crop.width * stored.um_per_px / um_per_px)
        crop.resize((side, side), Image.Resampling.LANCZOS).save(png, "PNG")
    return png.getvalue()


def _files(store: Store, slide_ids: Sequence[int], um_per_px: float) -> Iterator[tuple[str, bytes]]:
    count = 0
    for summary in summaries_of(store, slide_ids):
        stored = summary.stored
        if not summary.standing.final:
            continue
        # With part of the uid, so that no two slides share a folder, whatever their IDs.
        slide = f"{safe_name(stored.slide.barcode)}-{stored.uid[:8]}"
        for number, cell_id in enumerate(store.frames.cells_as_found(stored.id)):
            if (label := summary.labels.get(cell_id)) in stored.classes:
                count += 1
                yield f"{safe_name(label)}/{slide}/{number}.png", _png(store, cell_id, um_per_px)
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
