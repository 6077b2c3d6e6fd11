"""Reports as HTML that needs nothing else: no script, no network and no other file."""

import base64
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import IO

from jinja2 import Environment, FileSystemLoader

from edge.base.records import Verdict
from edge.store import gallery
from edge.store.cell_pictures import shown_crop
from edge.transfer.dossier import Dossier, dossiers_of
from edge.transfer.templating import STYLES, TEMPLATES, equip

# Two rows, which fit on one page with the result.
CELLS_ON_PAPER = 12
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'"


@dataclass(frozen=True)
class ShownCell:
    rank: int
    verdict: Verdict
    label: str | None
    jpeg_base64: str


@cache
def _templates() -> Environment:
    return equip(Environment(loader=FileSystemLoader([TEMPLATES, STYLES]), autoescape=True))


def cells_shown(db: sqlite3.Connection, dossier: Dossier, most: int | None) -> list[ShownCell]:
    """Those signed as abnormal come first, however low the models ranked them; then the gallery."""
    ranks = {cell: at for at, cell in enumerate(gallery.ranking(db, dossier.stored.id), 1)}
    first = sorted(dossier.abnormal_cells, key=ranks.__getitem__)
    chosen = list(dict.fromkeys([*first, *list(ranks)[: gallery.GALLERY_LENGTH]]))[:most]
    return [
        ShownCell(
            ranks[stored.id],
            stored.cell,
            dossier.labels.get(stored.id),
            base64.b64encode(shown_crop(db, stored.id)).decode(),
        )
        for stored in gallery.stored_cells(db, chosen)
    ]


def reports(
    db: sqlite3.Connection, slide_ids: Sequence[int], most_cells: int | None = None
) -> Iterator[tuple[Dossier, list[ShownCell]]]:
    return ((d, cells_shown(db, d, most_cells)) for d in dossiers_of(db, slide_ids))


def write_reports(db: sqlite3.Connection, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    """Piece by piece, so that a year's slides need no more memory than one."""
    pieces = (
        _templates()
        .get_template("export.html")
        .generate(
            policy=POLICY,
            contents=list(dossiers_of(db, slide_ids)) if len(slide_ids) > 1 else (),
            reports=reports(db, slide_ids),
        )
    )
    file.writelines(piece.encode() for piece in pieces)
