"""The slides that await review, most suspicious first, and finding the others."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from edge.base.records import Slide
from edge.rules.signoff import Result, State
from edge.store import chain
from edge.store.checks import damage, name_of, slide_numbers
from edge.store.database import snapshot
from edge.store.results import slide_from

PAGE_LENGTH = 25


class Shelf(StrEnum):
    AWAITING = "awaiting"
    SIGNED = "signed"


_SHELVES = {
    Shelf.AWAITING: "WHERE awaiting ORDER BY priority DESC, worklist.score DESC, slide_id",
    Shelf.SIGNED: "WHERE NOT awaiting ORDER BY last_signoff DESC, slide_id",
}
_ENTRIES = "SELECT slides.*, state, result FROM worklist JOIN slides ON slides.id = slide_id"


@dataclass(frozen=True)
class Entry:
    id: int
    slide: Slide
    started_at: str
    state: State
    result: Result | None


@dataclass(frozen=True)
class Page:
    """`damaged` has the IDs of slides that belong on this page and cannot be shown."""

    entries: tuple[Entry, ...]
    damaged: tuple[str, ...]
    more: bool


def count_shelves(db: sqlite3.Connection) -> dict[Shelf, int]:
    (total,) = db.execute("SELECT count(*) FROM worklist").fetchone()
    (awaiting,) = db.execute("SELECT count(*) FROM worklist WHERE awaiting").fetchone()
    return {Shelf.AWAITING: awaiting, Shelf.SIGNED: total - awaiting}


def slides_on(db: sqlite3.Connection, shelf: Shelf) -> list[int]:
    with snapshot(db):
        shelves = {
            each: [row[0] for row in db.execute(f"SELECT slide_id FROM worklist {order}")]
            for each, order in _SHELVES.items()
        }
        if Counter(number for on in shelves.values() for number in on) != Counter(
            slide_numbers(db)
        ):
            raise damage(db)
    return shelves[shelf]


def shelf_page(db: sqlite3.Connection, shelf: Shelf, page: int = 0) -> Page:
    """Awaiting slides by suspicion and then by age; signed ones, the latest first."""
    return _page(db, f"{_ENTRIES} {_SHELVES[shelf]}", {}, page)


def search(db: sqlite3.Connection, text: str, page: int = 0) -> Page:
    """Slides whose ID holds the text in any letter case, the exact ID first."""
    query = (
        f"{_ENTRIES} WHERE slide_id IN"
        " (SELECT id FROM slides WHERE slide LIKE :rough AND slide GLOB :pattern)"
        " ORDER BY slide = :text DESC, awaiting DESC, priority DESC, worklist.score DESC, slide_id"
    )
    pattern = "".join(map(_either_case, text))
    # LIKE lets too much through, but is several times quicker than GLOB at ruling slides out.
    rough = "".join(char if char.isascii() else "_" for char in text)
    return _page(db, query, {"text": text, "pattern": f"*{pattern}*", "rough": f"%{rough}%"}, page)


def _either_case(char: str) -> str:
    """As GLOB writes it. SQLite's LIKE knows the letter case of ASCII only."""
    forms = sorted({form for form in (char, char.lower(), char.upper()) if len(form) == 1})
    return f"[{''.join(forms)}]" if len(forms) > 1 or char in "*?[" else char


def _page(db: sqlite3.Connection, query: str, values: dict[str, str], page: int) -> Page:
    window = {"limit": PAGE_LENGTH + 1, "offset": page * PAGE_LENGTH}
    entries, damaged = [], []
    with snapshot(db):
        rows = db.execute(f"{query} LIMIT :limit OFFSET :offset", {**values, **window}).fetchall()
        for row in rows[:PAGE_LENGTH]:
            if chain.holds(db, row["id"], chain.Kind.SLIDE, row["id"]):
                entries.append(_entry(row))
            else:
                damaged.append(name_of(db, row["id"]))
    return Page(tuple(entries), tuple(damaged), len(rows) > PAGE_LENGTH)


def _entry(row: sqlite3.Row) -> Entry:
    return Entry(
        row["id"],
        slide_from(row),
        row["started_at"],
        State(row["state"]),
        Result(row["result"]) if row["result"] else None,
    )
