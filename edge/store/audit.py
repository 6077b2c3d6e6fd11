"""Checking everything in a store: SQLite's structure, the chain, and every picture."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from edge.base.errors import DamageError
from edge.base.i18n import N_, _
from edge.store import chain, checksums
from edge.store.archived import KEPT
from edge.store.chain import NO_SLIDE, Kind
from edge.store.failures import is_damage
from edge.store.focal_planes import CELLS_WITH_PLANES
from edge.store.reading import checked_large_row, name_of, slide_ids
from edge.store.slides import KEEPS_FOOTPRINTS

_PARTS = {
    Kind.SETUP: N_("its bundle or calibration"),
    Kind.FRAME: N_("its frames or cells"),
    Kind.RANKS: N_("the ranking of its cells"),
    Kind.MARK: N_("its marks"),
    Kind.RELEASED_MARK: N_("its marks"),
    Kind.CONTEST: N_("its sign-offs"),
    Kind.FURTHER: N_("how far it was scanned elsewhere"),
    Kind.SIGNOFF: N_("its sign-offs"),
    Kind.SECOND_READ: N_("its second reads"),
    Kind.TAUGHT: N_("what was learnt from it"),
    Kind.RIG: N_("which rig scanned it"),
    Kind.CORRECTION: N_("its corrections"),
    Kind.DIAGNOSIS: N_("its known diagnosis"),
    Kind.RESCREEN: N_("what other bundles made of it"),
    Kind.STATE: N_("its gaps or withdrawn frames"),
    Kind.CHOSEN: N_("the files chosen for it"),
    Kind.PICTURES: N_("the pictures that came later"),
    Kind.ARCHIVED: N_("where it is archived"),
    Kind.SLIDE: N_("its outcome or state"),
    Kind.SCHEMA: N_("the layout of the tables"),
    Kind.LEARNED: N_("what the site has learnt"),
    Kind.IN_USE: N_("which learnt version is in use"),
    Kind.LABORATORY: N_("the laboratory's name"),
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
_NAMES = {
    "fields": N_("fields"),
    "crops": N_("crops"),
    "focal_planes": N_("sets of focal planes"),
    KEPT: N_("pictures for the report"),
}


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
        return Audit(0, 0, 0, "", (*problems, Problem(None, _("The slides cannot be listed."))))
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
        yield _("Part of it cannot be read.")


def _structure(db: sqlite3.Connection) -> Iterator[str]:
    if (verdict := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
        yield f"SQLite finds the file damaged ({verdict.splitlines()[-1]})."
    if orphan := db.execute("PRAGMA foreign_key_check").fetchone():
        yield f"A row of {orphan['table']} belongs to nothing."


def _links(db: sqlite3.Connection) -> Iterator[str]:
    if number := chain.first_break(db):
        yield _("The hash chain is broken at entry %(number)d.") % {"number": number}
    known = {NO_SLIDE, *slide_ids(db)}
    if any(row[0] not in known for row in db.execute("SELECT DISTINCT slide_id FROM chain")):
        yield _("The hash chain names a slide that is gone.")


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
            yield _("The hash chain does not match %(part)s.") % {"part": _(_PARTS[kind])}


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
            said = {"count": count, "all": len(keys), "pictures": _(_NAMES.get(table, table))}
            yield _("Damaged or missing: %(count)d of its %(all)d %(pictures)s.") % said
