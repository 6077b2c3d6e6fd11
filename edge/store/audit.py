"""Checking everything in a store: SQLite's structure, the chain, and every picture."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from edge.base.errors import DamageError
from edge.store import chain, checksums
from edge.store.archived import KEPT
from edge.store.chain import NO_SLIDE, Kind
from edge.store.failures import is_damage
from edge.store.focal_planes import CELLS_WITH_PLANES
from edge.store.reading import checked_large_row, name_of, slide_ids
from edge.store.slides import KEEPS_FOOTPRINTS

_PARTS = {
    Kind.SETUP: "its bundle or calibration",
    Kind.FRAME: "its frames or cells",
    Kind.RANKS: "the ranking of its cells",
    Kind.MARK: "its marks",
    Kind.RELEASED_MARK: "its marks",
    Kind.CONTEST: "its sign-offs",
    Kind.FURTHER: "how far it was scanned elsewhere",
    Kind.SIGNOFF: "its sign-offs",
    Kind.SECOND_READ: "its second reads",
    Kind.TAUGHT: "what was learnt from it",
    Kind.RIG: "which rig scanned it",
    Kind.CORRECTION: "its corrections",
    Kind.DIAGNOSIS: "its known diagnosis",
    Kind.RESCREEN: "what other bundles made of it",
    Kind.STATE: "its gaps or withdrawn frames",
    Kind.CHOSEN: "the files chosen for it",
    Kind.PICTURES: "the pictures that came later",
    Kind.ARCHIVED: "where it is archived",
    Kind.SLIDE: "its outcome or state",
    Kind.SCHEMA: "the layout of the tables",
    Kind.LEARNED: "what the site has learnt",
    Kind.IN_USE: "which learnt version is in use",
    Kind.LABORATORY: "the laboratory's name",
}
_FIELDS = "SELECT id FROM frames WHERE slide_id = ? AND status = 'screened' ORDER BY id"
_PICTURES = {
    "fields": "SELECT id FROM frames WHERE slide_id = ?"
    " AND (status = 'screened' OR EXISTS"
    " (SELECT 1 FROM checksums WHERE of_table = 'fields' AND key = frames.id)) ORDER BY id",
    "crops": "SELECT cells.id FROM cells JOIN frames ON frames.id = frame_id"
    " WHERE slide_id = ? ORDER BY 1",
    "focal_planes": CELLS_WITH_PLANES,
}
_NAMES = {"focal_planes": "sets of focal planes", KEPT: "pictures for the report"}


@dataclass(frozen=True)
class Problem:
    """`slide` is None for a problem of the store as a whole."""

    slide: str | None
    detail: str


@dataclass(frozen=True)
class Audit:
    """`head` is the chain's last link in hex, which stands for all of the store's results."""

    slides: int
    frames: int
    signoffs: int
    head: str
    problems: tuple[Problem, ...]


def audit(db: sqlite3.Connection, progress: Callable[[float], None] | None = None) -> Audit:
    """Within a snapshot, so that a scan may go on. Nothing is changed."""
    of_store = (_structure, _links, _calibrations, partial(_entries, slide_id=NO_SLIDE))
    problems = [Problem(None, found) for step in of_store for found in _tried(db, step)]
    try:
        numbers = slide_ids(db)
        counts = [_count(db, table) for table in ("frames", "signoffs")]
        head = digest.hex() if isinstance(digest := chain.head(db)[1], bytes) else ""
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        return Audit(0, 0, 0, "", (*problems, Problem(None, "The slides cannot be listed.")))
    for at, number in enumerate(numbers):
        if progress:
            progress(at / len(numbers))
        problems += [Problem(name_of(db, number), text) for text in _damage_to(db, number)]
    return Audit(len(numbers), counts[0], counts[1], head, tuple(dict.fromkeys(problems)))


def _damage_to(db: sqlite3.Connection, slide_id: int) -> Iterator[str]:
    for step in (_entries, _pictures):
        yield from _tried(db, partial(step, slide_id=slide_id))


def _count(db: sqlite3.Connection, table: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def _tried(
    db: sqlite3.Connection, step: Callable[[sqlite3.Connection], Iterator[str]]
) -> Iterator[str]:
    """Damage that stops one step is a finding, and the other steps still run."""
    try:
        yield from step(db)
    except sqlite3.Error as error:
        if not is_damage(error):
            raise
        yield "Part of it cannot be read."


def _structure(db: sqlite3.Connection) -> Iterator[str]:
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        yield f"SQLite finds the file damaged ({verdict.splitlines()[-1]})."
    if orphan := db.execute("PRAGMA foreign_key_check").fetchone():
        yield f"A row of {orphan['table']} belongs to nothing."


def _links(db: sqlite3.Connection) -> Iterator[str]:
    if number := chain.first_break(db):
        yield f"The hash chain is broken at entry {number}."
    known = {NO_SLIDE, *slide_ids(db)}
    if any(row[0] not in known for row in db.execute("SELECT DISTINCT slide_id FROM chain")):
        yield "The hash chain names a slide that is gone."


def _calibrations(db: sqlite3.Connection) -> Iterator[str]:
    query = (
        "SELECT objective FROM calibrations"
        " UNION SELECT key FROM checksums WHERE of_table = 'calibrations'"
    )
    for (objective,) in db.execute(query).fetchall():
        try:
            checked_large_row(db, "calibrations", objective)
        except DamageError as error:
            yield str(error)


def _entries(db: sqlite3.Connection, slide_id: int) -> Iterator[str]:
    for kind in chain.STORE_KINDS if slide_id == NO_SLIDE else chain.SLIDE_KINDS:
        if not chain.all_hold(db, slide_id, kind):
            yield f"The hash chain does not match {_PARTS[kind]}."


def _pictures(db: sqlite3.Connection, slide_id: int) -> Iterator[str]:
    archived = db.execute("SELECT 1 FROM archived_slides WHERE slide_id = ?", (slide_id,))
    kept = f"SELECT cell FROM {KEPT} WHERE slide_id = ?"
    queries = {KEPT: kept} if archived.fetchone() else dict(_PICTURES)
    query = f"SELECT 1 FROM slides WHERE id = ? AND {KEEPS_FOOTPRINTS}"
    if db.execute(query, (slide_id,)).fetchone():
        queries["footprints"] = _FIELDS
    for table, query in queries.items():
        keys = db.execute(query, (slide_id,)).fetchall()
        if count := sum(not checksums.is_sound(db, table, key) for (key,) in keys):
            yield f"Damaged or missing: {count} of its {len(keys)} {_NAMES.get(table, table)}."
