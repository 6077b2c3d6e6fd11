"""Limiting guesses at passwords and PINs."""

import math
import sqlite3
import time
from collections.abc import Mapping

from edge.base.errors import TooManyAttemptsError
from edge.base.i18n import ngettext

# Each further failure doubles the wait, which leaves about 24 guesses a day.
FIRST_WAIT_S = 60
LONGEST_WAIT_S = 3600
FORGOTTEN_AFTER_S = 24 * 3600


def count_attempt(db: sqlite3.Connection, allowed: Mapping[str, int]) -> float:
    """Count a failure for each subject, or if one has used up those allowed, say how long to wait.

    It is counted before the secret is checked, so that guesses sent together are limited too.
    """
    now = time.time()
    db.execute("DELETE FROM attempts WHERE last_at < ?", (now - FORGOTTEN_AFTER_S,))
    # A rig's clock can jump back by years, which must not lock anyone out for years.
    db.execute("UPDATE attempts SET last_at = ?1 WHERE last_at > ?1", (now,))
    wait_s = max(0, *(_wait_s(db, subject, free, now) for subject, free in allowed.items()))
    if not wait_s:
        db.executemany(
            "INSERT INTO attempts VALUES (?1, 1, ?2)"
            " ON CONFLICT DO UPDATE SET failures = failures + 1, last_at = ?2",
            [(subject, now) for subject in allowed],
        )
    return wait_s


def too_many_attempts(wait_s: float) -> TooManyAttemptsError:
    minutes = math.ceil(wait_s / 60)
    message = ngettext(
        "Too many wrong attempts: try again in %(num)d minute.",
        "Too many wrong attempts: try again in %(num)d minutes.",
        minutes,
    )
    return TooManyAttemptsError(message % {"num": minutes})


def _wait_s(db: sqlite3.Connection, subject: str, free: int, now: float) -> float:
    row = db.execute("SELECT * FROM attempts WHERE subject = ?", (subject,)).fetchone()
    if row is None or row["failures"] < free:
        return 0
    return float(
        row["last_at"] + min(FIRST_WAIT_S * 2 ** (row["failures"] - free), LONGEST_WAIT_S) - now
    )


def forget_attempts(db: sqlite3.Connection, subject: str) -> None:
    db.execute("DELETE FROM attempts WHERE subject = ?", (subject,))


def take_back_attempt(db: sqlite3.Connection, subject: str) -> None:
    db.execute("UPDATE attempts SET failures = failures - 1 WHERE subject = ?", (subject,))
