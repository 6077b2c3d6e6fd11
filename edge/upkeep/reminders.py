"""When a rig was last backed up, checked and archived, and what is overdue."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from edge.base.clock import EARLIEST, timestamp
from edge.base.errors import NoKeyError, StoreError
from edge.base.i18n import N_, _
from edge.store import room
from edge.store.changes import Head
from edge.store.settings import OWN
from edge.store.space import DAY_S
from edge.store.store import Store

BACKUP_WITHIN_DAYS, VERIFY_WITHIN_DAYS = 1, 30
# Time enough to buy a disk.
FEWEST_DAYS_LEFT = 10
# A clock that has been set by hand differs a little from what it read before.
CLOCK_LAG_DAYS = 1 / 24


class Task(StrEnum):
    BACKUP = "backup"
    VERIFY = "verify"
    ARCHIVE = "archive"


@dataclass(frozen=True)
class Done:
    """`place` is what people call the disk. It was not `sound` if it found damage.

    `key` names the one that was in use.
    """

    at: str
    head: Head
    place: str = ""
    sound: bool = True
    key: str = ""


class Reminder(StrEnum):
    DAMAGE = "damage"
    CLOCK = "clock"
    BACKUP = "backup"
    NEW_KEY = "new-key"
    ARCHIVE = "archive"
    VERIFY = "verify"

    @property
    def sentence(self) -> str:
        return _(_SENTENCES[self])


_SENTENCES = {
    Reminder.DAMAGE: N_("The last check or backup found damage."),
    Reminder.CLOCK: N_("The clock is wrong."),
    Reminder.BACKUP: N_("A backup is overdue."),
    Reminder.NEW_KEY: N_("The key has changed: back up, and keep the old sheet until then."),
    Reminder.ARCHIVE: N_("The disk will soon be full: archive signed slides."),
    Reminder.VERIFY: N_("A check for damage is overdue."),
}


def last_done(store: Store, task: Task) -> Done | None:
    """Not one of work that the store has since lost."""
    done = store.settings.get(f"{OWN}{task}", Done)
    with suppress(ValueError):
        return done if done and store.changes.has_passed(done.head) else None
    return None


def _key_name(store: Store) -> str:
    with suppress(NoKeyError):
        return store.keys.ring().require_current().name
    return ""


def note_done(store: Store, task: Task, head: Head, place: str = "", sound: bool = True) -> None:
    with suppress(StoreError):  # A full or read-only store is backed up and checked all the same.
        store.settings.put(f"{OWN}{task}", Done(timestamp(), head, place, sound, _key_name(store)))


def _days_since(when: str | None) -> float:
    with suppress(ValueError):
        return (time.time() - datetime.fromisoformat(when).timestamp()) / DAY_S if when else 0
    return math.inf


def days_left(store: Store) -> float | None:
    """Until the disk is full, if slides come as they have lately and none is archived."""
    rate = store.space.bytes_a_day()
    return max(0, room.free_mb(store) - room.RESERVE_MB) * 1e6 / rate if rate else None


def _has_waited(store: Store, done: Done | None, days: float) -> bool:
    """A time in the future counts too, or a wrong clock would silence the reminder for years."""
    return abs(_days_since(store.changes.first_work_since(done.head if done else Head()))) > days


def overdue(store: Store) -> list[Reminder]:
    """Quick enough for every load of the worklist."""
    with store.snapshot():
        backup, check = last_done(store, Task.BACKUP), last_done(store, Task.VERIFY)
        behind = _days_since(store.slides.last_own_start()) < -CLOCK_LAG_DAYS
        left = days_left(store)
        unchecked = abs(_days_since(check.at)) > VERIFY_WITHIN_DAYS if check else None
        due = {
            Reminder.DAMAGE: any(done and not done.sound for done in (check, backup)),
            Reminder.CLOCK: behind or timestamp() < EARLIEST,
            Reminder.BACKUP: _has_waited(store, backup, BACKUP_WITHIN_DAYS),
            Reminder.NEW_KEY: bool(backup and backup.key != _key_name(store)),
            Reminder.ARCHIVE: left is not None and left < FEWEST_DAYS_LEFT,
            Reminder.VERIFY: unchecked if check else _has_waited(store, None, VERIFY_WITHIN_DAYS),
        }
    return [reminder for reminder in Reminder if due[reminder]]
