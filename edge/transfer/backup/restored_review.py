"""Bringing a slide's marks and sign-offs out of a backup, within the caller's transaction."""

import sqlite3
from typing import NamedTuple

from edge.store import gallery, reviews
from edge.store.chain import Kind
from edge.store.checks import check
from edge.store.gallery import StoredSlide
from edge.transfer.dossier import Dossier
from edge.transfer.receiving import signatures_added, take_signoff


class _Mark(NamedTuple):
    """`cell` counts the slide's cells in the order found, which is the same in every store."""

    cell: int
    label: str | None
    by: str | None
    at: str


def _marks(db: sqlite3.Connection, slide_id: int) -> list[_Mark]:
    check(db, slide_id, Kind.MARK)
    query = "SELECT cell_id, label, marked_by, marked_at FROM marks WHERE slide_id = ? ORDER BY id"
    rows = db.execute(query, (slide_id,)).fetchall()
    cells = gallery.cells_as_found(db, slide_id) if rows else []
    places = {cell_id: at for at, cell_id in enumerate(cells)}
    return [_Mark(places[cell_id], *rest) for cell_id, *rest in rows]


def restore_review(
    db: sqlite3.Connection, slide: StoredSlide, backup: sqlite3.Connection, theirs: Dossier
) -> tuple[list[str], list[str]]:
    """What was done, and what a person must look at."""
    held, marks = _marks(db, slide.id), _marks(backup, theirs.stored.id)
    before, history = reviews.standing(db, slide).history, theirs.standing.history
    contested = theirs.standing.contested
    # Where nothing was done here that the backup lacks, the rest of its record follows as it is.
    follows = marks[: len(held)] == held and history[: len(before)] == before
    if follows:
        new = marks[len(held) :]
        _add_marks(db, slide, new)
        for signoff in history[len(before) :]:
            received = signoff.uid in theirs.received
            reviews.add_signoff(db, slide, signoff, received, signoff.uid in contested)
    else:
        for signoff in history:
            take_signoff(db, slide, signoff, signoff.uid in contested)
        new = _without_overwriting(slide, _marks(db, slide.id), marks)
        _add_marks(db, slide, new)

    now = reviews.standing(db, slide)
    count = len(now.history) - len(before)
    news = [signatures_added(count)] * bool(count) + [f"Marks added: {len(new)}."] * bool(new)
    abnormal = not follows and any(slide.is_abnormal(mark.label) for mark in new)
    if abnormal and now.final and not now.final.statement.abnormal:
        return news, [
            "The backup has a cell marked abnormal that the signer never saw: look at it."
        ]
    return news, []


def _without_overwriting(slide: StoredSlide, held: list[_Mark], marks: list[_Mark]) -> list[_Mark]:
    """Of the backup's present marks, those that undo no work done here, and any abnormal one."""
    ours, known, theirs = {mark.cell: mark for mark in held}, set(held), set(marks)
    taken = []
    for mark in {mark.cell: mark for mark in marks}.values():
        mine = ours.get(mark.cell)
        if mark in known or (mine.label if mine else None) == mark.label:
            continue
        worse = mine and slide.is_abnormal(mark.label) and not slide.is_abnormal(mine.label)
        if mine is None or mine in theirs or worse:
            taken.append(mark)
    return taken


def _add_marks(db: sqlite3.Connection, slide: StoredSlide, marks: list[_Mark]) -> None:
    cells = gallery.cells_as_found(db, slide.id) if marks else []
    for mark in marks:
        reviews.add_mark(db, slide.id, cells[mark.cell], mark.label, mark.by, mark.at)
