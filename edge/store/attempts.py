"""Limiting guesses at passwords and PINs.

Each wrong try is a row of its own, so that it is forgotten on its own. It is counted against the
secret that it was a try at, and against the address that it came from. A row's `subject` is:

    password NAME <tab> RANDOM
    from ADDRESS <tab> password NAME <tab> RANDOM

A row that version 0.2.0 wrote has only the first part, and stands for several `failures`.
"""

import math
import secrets
import sqlite3
import time
from dataclasses import dataclass

from edge.base.errors import TooManyAttemptsError
from edge.base.i18n import ngettext

FREE_FAILURES = 5
# Higher, because several people share a tablet. It stops one machine from trying every name.
FREE_FAILURES_OF_AN_ADDRESS = 20
# Each further failure doubles the wait, which leaves about 24 guesses a day.
FIRST_WAIT_S = 60
LONGEST_WAIT_S = 3600
FORGOTTEN_AFTER_S = 24 * 3600

_ADDRESS, _NOBODY = "from ", "nobody"
_BEGINS_WITH = "instr(subject || char(9), ? || char(9)) = 1"


@dataclass(frozen=True)
class Attempt:
    """`secret` names what is tried, as in `pin NAME`. It `exists` if someone has that name."""

    secret: str
    exists: bool
    address: str | None


def count_attempt(db: sqlite3.Connection, attempt: Attempt) -> float:
    """Count it as wrong, or if too many were, say how many seconds are left to wait.

    It is counted before the secret is checked, so that guesses sent together are limited too.
    """
    now = time.time()
    _forget_old(db, now)
    wait_s, subjects = _wait_s(db, attempt.secret, FREE_FAILURES, now), [attempt.secret]
    if attempt.address:
        place = _ADDRESS + attempt.address
        wait_s = max(wait_s, _wait_s(db, place, FREE_FAILURES_OF_AN_ADDRESS, now))
        subjects.append(f"{place}\t{attempt.secret if attempt.exists else _NOBODY}")
    if not wait_s:
        rows = [(f"{subject}\t{secrets.token_hex(8)}", now) for subject in subjects]
        db.executemany("INSERT INTO attempts VALUES (?, 1, ?)", rows)
    return wait_s


def forgive_typos(db: sqlite3.Connection, right: Attempt) -> None:
    """Forget a right try and the typos before it, but no guess at anyone else's secret.

    Mistyped names go too: whoever has a password can read all the names anyway.
    """
    subjects = [right.secret]
    if right.address:
        subjects += [f"{_ADDRESS}{right.address}\t{tried}" for tried in (right.secret, _NOBODY)]
    db.executemany(f"DELETE FROM attempts WHERE {_BEGINS_WITH}", [(s,) for s in subjects])


def forget_attempts(db: sqlite3.Connection, secret: str) -> None:
    """At a secret that has been replaced, wherever they came from."""
    db.execute(
        "DELETE FROM attempts WHERE instr(char(9) || subject || char(9), ?)", (f"\t{secret}\t",)
    )


def forget_addresses(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM attempts WHERE instr(subject, ?) = 1", (_ADDRESS,))


def too_many_attempts(wait_s: float) -> TooManyAttemptsError:
    minutes = math.ceil(wait_s / 60)
    message = ngettext(
        "Too many wrong attempts: try again in %(num)d minute.",
        "Too many wrong attempts: try again in %(num)d minutes.",
        minutes,
    )
    return TooManyAttemptsError(message % {"num": minutes})


def _forget_old(db: sqlite3.Connection, now: float) -> None:
    # A rig's clock can jump back by years, which must not lock anyone out for years. All rows move
    # together, so that they still grow old on a rig whose clock falls back at every start.
    (newest,) = db.execute("SELECT max(last_at) FROM attempts").fetchone()
    if newest is not None and newest > now:
        db.execute("UPDATE attempts SET last_at = ? - (? - last_at)", (now, newest))
    db.execute("DELETE FROM attempts WHERE last_at < ?", (now - FORGOTTEN_AFTER_S,))


def _wait_s(db: sqlite3.Connection, subject: str, free: int, now: float) -> float:
    failures, last_at = db.execute(
        f"SELECT sum(failures), max(last_at) FROM attempts WHERE {_BEGINS_WITH}", (subject,)
    ).fetchone()
    if failures is None or failures < free:
        return 0
    return max(0, float(last_at - now + min(FIRST_WAIT_S * 2 ** (failures - free), LONGEST_WAIT_S)))
