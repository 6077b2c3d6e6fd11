"""Reports as HTML that needs nothing else: no script, no network and no other file."""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import IO

from jinja2 import Environment, FileSystemLoader

from edge.base.records import Verdict
from edge.store.store import Store
from edge.transfer.cell_pictures import cell_picture
from edge.transfer.summary import SlideSummary, summaries_of
from edge.transfer.templating import TEMPLATES, equip

# Two rows, which fit on one page with the result.
CELLS_ON_PAPER = 12
# A page of the gallery, and the cells of an exported report.
GALLERY_LENGTH = 30
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'"


@dataclass(frozen=True)
class ShownCell:
    """A `dropped` one counts in a retake of its field, and is shown because it was signed."""

    rank: int
    verdict: Verdict
    label: str | None
    jpeg_base64: str
    dropped: bool


@cache
def _templates() -> Environment:
    return equip(Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True))


def cells_shown(store: Store, summary: SlideSummary, most: int | None) -> list[ShownCell]:
    """Those signed as abnormal come first, however low the models ranked them; then the gallery."""
    ranks = {cell: at for at, cell in enumerate(store.reviews.ranking(summary.stored), 1)}
    first = sorted(summary.abnormal_cells, key=ranks.__getitem__)
    chosen = list(dict.fromkeys([*first, *list(ranks)[:GALLERY_LENGTH]]))[:most]
    return [
        ShownCell(
            ranks[stored.id],
            stored.cell,
            summary.labels.get(stored.id),
            base64.b64encode(cell_picture(store, stored.id)).decode(),
            stored.dropped,
        )
        for stored in store.frames.cells(chosen)
        if stored.id in summary.labels or not stored.dropped
    ]


def reports(
    store: Store, slide_ids: Sequence[int], most_cells: int | None = None
) -> Iterator[tuple[SlideSummary, list[ShownCell]]]:
    return ((each, cells_shown(store, each, most_cells)) for each in summaries_of(store, slide_ids))


def write_reports(store: Store, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    """Piece by piece, so that a year's slides need no more memory than one."""
    pieces = (
        _templates()
        .get_template("export.html")
        .generate(
            policy=POLICY,
            contents=list(summaries_of(store, slide_ids)) if len(slide_ids) > 1 else (),
            reports=reports(store, slide_ids),
        )
    )
    file.writelines(piece.encode() for piece in pieces)
