"""Reports, for the page that prints and as HTML that needs no script, network or other file."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import IO

from jinja2 import Environment, FileSystemLoader

from edge.base.errors import ArchivedError
from edge.base.i18n import _
from edge.rules import bethesda_wording, wording
from edge.rules.gallery import ROW_LENGTH, first_screen
from edge.rules.marks import CellKey
from edge.store.records import StoredCell
from edge.store.store import Store
from edge.transfer.cell_pictures import cell_picture
from edge.transfer.summary import SlideSummary, summaries_of
from edge.transfer.templating import TEMPLATES, equip

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'"
# The latest so many, which fit on one page with the result.
CORRECTIONS_ON_PAPER = 3
# Up to so many lines of text leave room on one page for so many cells, in this style of print.
_FITS = ((8, 2 * ROW_LENGTH, ""), (18, ROW_LENGTH, ""), (44, ROW_LENGTH, "crowded"))
_LINE_LENGTH = 60


@dataclass(frozen=True)
class ShownCell:
    """`label` is the signed one, and `count` that of the cluster that it stands for."""

    found: StoredCell
    label: str | None
    jpeg_base64: str
    count: int = 1


@dataclass(frozen=True)
class Report:
    """`signed` has the cells signed as abnormal, the gravest first, but for those `left_out`.

    `ranked` is the start of the gallery. On paper, only a slide with no result has it.
    """

    summary: SlideSummary
    signed: list[ShownCell]
    left_out: Counter[str]
    ranked: list[ShownCell]
    corrections: list[str]
    on_paper: bool
    style: str


@cache
def _templates() -> Environment:
    return equip(Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True))


def _room_on_paper(summary: SlideSummary, corrections: list[str]) -> tuple[int, str]:
    texts = [summary.laboratory, " ".join(wording.causes(summary.slide)), *corrections]
    texts += [read.reader + " " * _LINE_LENGTH for read in summary.second_reads]
    if final := summary.standing.final:
        said = final.statement
        texts += [*said.note.split("\n"), said.amendment_reason, said.recommendation]
        texts += [" ".join(_(bethesda_wording.FINDINGS[each]) for each in said.findings)]
        texts += [each.reviewer for each in summary.standing.history[-3:]]
    lines = sum(1 + len(text) // _LINE_LENGTH for text in texts if text)
    fits = ((cells, style) for most, cells, style in _FITS if lines <= most)
    return next(fits, (0, "crowded overfull"))


def report_of(store: Store, summary: SlideSummary, on_paper: bool = False) -> Report:
    def shown(cell: CellKey, count: int = 1) -> ShownCell:
        jpeg = ""
        with suppress(ArchivedError):  # It was marked, or moved up, after its slide was archived.
            jpeg = base64.b64encode(cell_picture(store, cell)).decode()
        return ShownCell(store.frames.cells([cell])[0], summary.labels.get(cell), jpeg, count)

    corrections = [*map(wording.correction_text, summary.stored.history.corrections)]
    corrections = corrections[-CORRECTIONS_ON_PAPER:] if on_paper else corrections
    room, style = _room_on_paper(summary, corrections) if on_paper else (None, "")
    abnormal = summary.abnormal_cells
    signed = [*map(shown, abnormal[:room])]
    left_out = Counter(summary.labels[cell] for cell in abnormal[len(signed) :])
    tiles = []
    if not (on_paper and summary.standing.final):
        tiles = first_screen(store.galleries.tiles(summary.stored))
        tiles = [tile for tile in tiles if tile.cells[0] not in abnormal]
        if room is not None:
            tiles = tiles[: (room - len(signed)) // ROW_LENGTH * ROW_LENGTH]
    ranked = [shown(tile.cells[0], tile.count) for tile in tiles]
    return Report(summary, signed, left_out, ranked, corrections, on_paper, style)


def cells_of_reports(store: Store, summary: SlideSummary) -> list[CellKey]:
    """Every cell that one of its reports can show."""
    tiles = first_screen(store.galleries.tiles(summary.stored))
    return [*summary.abnormal_cells, *(tile.cells[0] for tile in tiles)]


def reports(store: Store, slide_ids: Sequence[int]) -> Iterator[Report]:
    return (report_of(store, summary) for summary in summaries_of(store, slide_ids))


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
