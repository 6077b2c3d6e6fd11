"""The slides that await review, most suspicious first, and finding the others."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from edge.base.errors import DamageError
from edge.base.records import Slide
from edge.rules.bethesda import Result
from edge.rules.signoff import State
from edge.store.chain import Kind
from edge.store.database import Part
from edge.store.reading import checked_keys, checked_rows, damage, name_of, slide_ids
from edge.store.second_read_rows import rereading_of
from edge.store.slides import slide_from

PAGE_LENGTH = 25
# The state of a slide that is on no shelf, because no picture of it was ever read.
DISCARDED = "discarded"
# The state of an unsigned slide with a known diagnosis, which is then its `result`. It stays
# `awaiting`, because its gaps can still be retaken, and a new field would outdate it otherwise.
REFERENCE = "reference"
# The priority of a slide whose result is in doubt, and may have been reported. It comes first.
IN_DOUBT = 2
# The slides that await a second read. Their order tells nothing of why each was drawn.
DUE = "WHERE slide_id IN (SELECT slide_id FROM second_reads_due) AND NOT +awaiting ORDER BY 1"


class Shelf(StrEnum):
    AWAITING = "awaiting"
    SIGNED = "signed"
    VOIDED = "voided"
    REFERENCE = "reference"


_SHELVES = {
    Shelf.AWAITING: f"WHERE awaiting AND state != '{REFERENCE}'"
    " ORDER BY priority DESC, worklist.score DESC, slide_id",
    Shelf.SIGNED: f"WHERE NOT awaiting AND state NOT IN ('voided', '{DISCARDED}')"
    " ORDER BY last_signoff DESC, slide_id",
    Shelf.VOIDED: "WHERE state = 'voided' ORDER BY slide_id DESC",
    Shelf.REFERENCE: f"WHERE state = '{REFERENCE}' AND slide_id IN"
    " (SELECT slide_id FROM known_diagnoses)"
    f" ORDER BY priority AND result = '{Result.NILM}' DESC, slide_id DESC",
}


@dataclass(frozen=True)
class Entry:
    id: int
    slide: Slide
    started_at: str
    state: State
    result: Result | None
    scanned: bool
    """Not so if it was signed with no frames, as a rejected specimen is."""
    known: Result | None = None
    """The diagnosis of a reference slide, which has no `result`."""
    second_read_due: bool = False


@dataclass(frozen=True)
class Page:
    """`damaged` has the IDs of slides that belong on this page and cannot be shown."""

    entries: tuple[Entry, ...]
    damaged: tuple[str, ...]
    more: bool


class Worklist(Part):
    def counts(self) -> dict[Shelf, int]:
        with self._reading() as db:
            (awaiting,) = db.execute("SELECT count(*) FROM worklist WHERE awaiting").fetchone()
            (done,) = db.execute("SELECT count(*) FROM worklist WHERE NOT awaiting").fetchone()
            # Only these slides can be void or reference slides, and they are few.
            query = (
                "SELECT state FROM worklist WHERE slide_id IN"
                " (SELECT slide_id FROM corrections UNION SELECT slide_id FROM known_diagnoses)"
            )
            states = Counter(state for (state,) in db.execute(query))
        return {
            Shelf.AWAITING: awaiting - states[REFERENCE],
            Shelf.SIGNED: done - states[State.VOIDED] - states[DISCARDED],
            Shelf.VOIDED: states[State.VOIDED],
            Shelf.REFERENCE: states[REFERENCE],
        }

    def slides_on(self, shelf: Shelf) -> list[int]:
        with self._reading() as db:
            shelves = {
                each: [row[0] for row in db.execute(f"SELECT slide_id FROM worklist {order}")]
                for each, order in (*_SHELVES.items(), (None, f"WHERE state = '{DISCARDED}'"))
            }
            if Counter(n for on in shelves.values() for n in on) != Counter(slide_ids(db)):
                raise damage(db)
        return shelves[shelf]

    def page(self, shelf: Shelf, page: int = 0) -> Page:
        """Awaiting slides by suspicion and then by age; others, the latest first.

        Reference slides that were given priority and are said to be NILM lead their shelf.
        """
        return self._page(_SHELVES[shelf], {}, page)

    def second_reads(self, page: int = 0) -> Page:
        return self._page(DUE, {}, page)

    def to_read_blind(self, page: int = 0) -> Page:
        """The reference slides, in an order that tells nothing of their diagnoses."""
        clauses = (
            f"JOIN slides ON slides.id = slide_id WHERE state = '{REFERENCE}' AND slide_id IN"
            " (SELECT slide_id FROM known_diagnoses) ORDER BY uid"
        )
        return self._page(clauses, {}, page)

    def search(self, text: str, page: int = 0) -> Page:
        """Slides whose ID holds the text in any letter case: the exact ID first, void ones last."""
        clauses = (
            "JOIN slides ON slides.id = slide_id WHERE state != :discarded AND slide_id IN"
            " (SELECT id FROM slides WHERE slide LIKE :rough AND slide GLOB :pattern) ORDER BY"
            " slide = :text DESC, state = 'voided', awaiting DESC, priority DESC,"
            " worklist.score DESC, slide_id"
        )
        pattern = "".join(map(_either_case, text))
        # LIKE lets too much through, but is several times quicker than GLOB at ruling slides out.
        rough = "".join(char if char.isascii() else "_" for char in text)
        values = {
            "discarded": DISCARDED,
            "text": text,
            "pattern": f"*{pattern}*",
            "rough": f"%{rough}%",
        }
        return self._page(clauses, values, page)

    def _page(self, clauses: str, values: dict[str, str], page: int) -> Page:
        query = f"SELECT slide_id FROM worklist {clauses} LIMIT :limit OFFSET :offset"
        window = {"limit": PAGE_LENGTH + 1, "offset": page * PAGE_LENGTH}
        entries, damaged = [], []
        with self._reading() as db:
            rows = db.execute(query, {**values, **window}).fetchall()
            for (slide_id,) in rows[:PAGE_LENGTH]:
                try:
                    entries.append(_entry(db, slide_id))
                except DamageError:
                    damaged.append(name_of(db, slide_id))
        return Page(tuple(entries), tuple(damaged), len(rows) > PAGE_LENGTH)


def _either_case(char: str) -> str:
    """As GLOB writes it. SQLite's LIKE knows the letter case of ASCII only."""
    forms = sorted({form for form in (char, char.lower(), char.upper()) if len(form) == 1})
    return f"[{''.join(forms)}]" if len(forms) > 1 or char in "*?[" else char


def _entry(db: sqlite3.Connection, slide_id: int) -> Entry:
    (slide,), (listed,), _ = checked_rows(db, slide_id, Kind.SLIDE, slide_id)
    result = Result(listed["result"]) if listed["result"] else None
    if listed["state"] == REFERENCE:
        started_at = slide["started_at"]
        return Entry(slide_id, slide_from(slide), started_at, State.UNSIGNED, None, True, result)
    state = State(listed["state"])
    scanned = not state.final or bool(slide["area_mm2"] or checked_keys(db, slide_id, Kind.FRAME))
    due = state.final and bool(rereading_of(db, slide_id).open_draws)
    return Entry(
        slide_id, slide_from(slide), slide["started_at"], state, result, scanned, None, due
    )
