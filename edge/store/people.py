"""Accounts: a password to log in, and for reviewers a PIN to sign. There is no default one."""

import hashlib
import secrets
import sqlite3
import time
import unicodedata
from dataclasses import dataclass, field

from edge.base.errors import CallError, StoreError
from edge.base.i18n import _
from edge.base.names import checked_name
from edge.store import attempts
from edge.store.database import Part

PASSWORD_LENGTHS = range(10, 201)
PIN_LENGTHS = range(6, 13)
# werkzeug's default. It takes 32 MB, which a Pi can spare for each of the server's threads.
HASH_METHOD = "scrypt:32768:8:1"
LOGIN_LASTS_S = 12 * 3600


@dataclass(frozen=True)
class Person:
    name: str
    reviewer: bool
    administrator: bool
    active: bool


@dataclass(frozen=True)
class Change:
    """What is to be different about a person. Whatever is left empty or None stays as it is.

    A reviewer is whoever has a PIN: giving one makes a reviewer, and `reviewer=False` removes it.
    """

    password: str = field(default="", repr=False)
    pin: str = field(default="", repr=False)
    reviewer: bool | None = None
    administrator: bool | None = None
    active: bool | None = None

    def is_own_affair(self, person: Person) -> bool:
        """Whether it only replaces secrets that they have, and so needs no administrator."""
        rights = (self.reviewer, self.administrator, self.active)
        return rights == (None, None, None) and (person.reviewer or not self.pin)


def _person(row: sqlite3.Row) -> Person:
    reviewer = row["pin_hash"] is not None
    return Person(row["name"], reviewer, bool(row["administrator"]), bool(row["active"]))


def _one_form(text: str) -> str:
    """Keyboards differ in how they compose `ë`."""
    return unicodedata.normalize("NFKC", text)


def _key(name: str) -> str:
    return " ".join(_one_form(name).casefold().split())


def _row(db: sqlite3.Connection, name: str) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute(
        "SELECT * FROM people WHERE name_key = ?", (_key(name),)
    ).fetchone()
    return row


def _known(db: sqlite3.Connection, name: str) -> sqlite3.Row:
    if row := _row(db, checked_name(name)):
        return row
    raise CallError(_("Nobody here is called %(name)s.") % {"name": name})


def _hashed(secret: str) -> str:
    # Imported here, because werkzeug would add a tenth to the start of every command.
    from werkzeug.security import generate_password_hash

    return generate_password_hash(secret, HASH_METHOD)


def _matches(hashed: str, secret: str) -> bool:
    from werkzeug.security import check_password_hash

    return check_password_hash(hashed, secret)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _password_hash(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        lengths = {"least": PASSWORD_LENGTHS[0], "most": PASSWORD_LENGTHS[-1]}
        raise CallError(_("A password is %(least)d to %(most)d characters.") % lengths)
    return _hashed(_one_form(password))


def _pin_hash(pin: str) -> str:
    if not (pin.isascii() and pin.isdigit() and len(pin) in PIN_LENGTHS):
        lengths = {"least": PIN_LENGTHS[0], "most": PIN_LENGTHS[-1]}
        raise CallError(_("A PIN is %(least)d to %(most)d digits.") % lengths)
    return _hashed(pin)


def _columns(change: Change) -> dict[str, str | bool | None]:
    """The new value of each column of `people` that is to change."""
    columns: dict[str, str | bool | None] = {}
    if change.password:
        columns["password_hash"] = _password_hash(change.password)
    if change.pin and change.reviewer is False:
        raise CallError(_("Only a reviewer has a PIN: keep the role, or leave the PIN empty."))
    if change.pin or change.reviewer is False:
        columns["pin_hash"] = _pin_hash(change.pin) if change.pin else None
    if change.administrator is not None:
        columns["administrator"] = change.administrator
    if change.active is not None:
        columns["active"] = change.active
    return columns


class People(Part):
    def everyone(self) -> list[Person]:
        with self._reading() as db:
            return [_person(row) for row in db.execute("SELECT * FROM people ORDER BY name_key")]

    def find(self, name: str) -> Person:
        with self._reading() as db:
            return _person(_known(db, name))

    def add(self, name: str, password: str, pin: str = "", administrator: bool = False) -> Person:
        """With a PIN the person is a reviewer. The first person is always an administrator."""
        name = checked_name(name)
        hashes = _password_hash(password), _pin_hash(pin) if pin else None
        with self._writing() as db:
            if _row(db, name):
                raise CallError(_("Someone here is already called %(name)s.") % {"name": name})
            db.execute(
                "INSERT INTO people (name, name_key, password_hash, pin_hash, administrator)"
                " VALUES (?, ?, ?, ?, ?)",
                (name, _key(name), *hashes, administrator or not self.everyone()),
            )
            return self.find(name)

    def add_first(self, name: str, password: str, pin: str = "") -> Person:
        """Nobody has agreed to this account, so it is refused unless it really is the first."""
        with self._writing():
            if self.everyone():
                raise CallError(_("The first account has been made already. Nobody was added."))
            return self.add(name, password, pin)

    def change(self, name: str, change: Change) -> Person:
        """All of it or none. A new password ends the person's logins, as disabling them does."""
        columns = _columns(change)
        with self._writing() as db:
            row = _known(db, name)
            for column, value in columns.items():
                db.execute(f"UPDATE people SET {column} = ? WHERE id = ?", (value, row["id"]))
            for secret in ("password", "pin"):
                if f"{secret}_hash" in columns:
                    attempts.forget_attempts(db, f"{secret} {row['name_key']}")
            if change.password or change.active is False:
                db.execute("DELETE FROM logins WHERE person_id = ?", (row["id"],))
            changed = self.find(name)
            if change.reviewer and not changed.reviewer:
                raise CallError(_("A reviewer needs a PIN to sign with. Nothing was changed."))
            if not any(person.active and person.administrator for person in self.everyone()):
                message = _("%(name)s is the last administrator: make someone else one first.")
                raise CallError(message % {"name": changed.name})
            return changed

    def change_secrets(self, name: str, password: str = "", pin: str = "") -> Person:
        """An empty one stays as it was."""
        if not (password or pin):
            raise CallError(_("Give a new password, a new PIN or both."))
        return self.change(name, Change(password, pin))

    def set_active(self, name: str, active: bool) -> None:
        """Nobody is deleted, so that a name under a signature never passes to someone else."""
        self.change(name, Change(active=active))

    def end_waits_of_addresses(self) -> None:
        """Each password and PIN keeps its own count of wrong tries."""
        with self._writing() as db:
            attempts.forget_addresses(db)

    def check_password(self, name: str, password: str, address: str | None = None) -> Person:
        if person := self._holder(name, "password", password, address):
            return person
        raise CallError(_("The name or the password is wrong."))

    def check_pin(self, name: str, pin: str) -> Person:
        if person := self._holder(name, "pin", pin, None):
            return person
        raise CallError(_("The PIN is wrong. Nothing was changed."))

    def begin_login(self, person: Person) -> str:
        """A token that stands for the person until it ends. Only its hash is kept."""
        token, now = secrets.token_urlsafe(), time.time()
        with self._writing() as db:
            db.execute("DELETE FROM logins WHERE abs(? - began_at) >= ?", (now, LOGIN_LASTS_S))
            person_id = _known(db, person.name)["id"]
            db.execute("INSERT INTO logins VALUES (?, ?, ?)", (_digest(token), person_id, now))
        return token

    def logged_in(self, token: str) -> Person | None:
        with self._reading() as db:
            row = db.execute(
                "SELECT people.* FROM logins JOIN people ON people.id = person_id"
                " WHERE token_hash = ? AND abs(? - began_at) < ?",
                (_digest(token), time.time(), LOGIN_LASTS_S),
            ).fetchone()
        return _person(row) if row else None

    def end_login(self, token: str) -> None:
        with self._writing() as db:
            db.execute("DELETE FROM logins WHERE token_hash = ?", (_digest(token),))

    def cookie_key(self) -> bytes:
        """Made once for each store, so that a page left open still works after a restart."""
        with self._reading() as db:
            if row := db.execute("SELECT key FROM cookie_key").fetchone():
                return bytes(row["key"])
        key = secrets.token_bytes(32)
        try:
            with self._writing() as db:
                db.execute("INSERT OR IGNORE INTO cookie_key VALUES (1, ?)", (key,))
        except StoreError:
            return key  # A store that cannot be written can still be looked at.
        return self.cookie_key()

    def _holder(self, name: str, secret: str, given: str, address: str | None) -> Person | None:
        name = checked_name(name)
        with self._writing() as db:
            row, given = _row(db, name), _one_form(given[: PASSWORD_LENGTHS.stop])
            attempt = attempts.Attempt(f"{secret} {_key(name)}", row is not None, address)
            wait_s = attempts.count_attempt(db, attempt)
        if wait_s:
            raise attempts.too_many_attempts(wait_s)
        if not (row and row["active"] and row[f"{secret}_hash"]):
            _hashed(given)  # As slow as a real check, so that names cannot be probed.
            return None
        if not _matches(row[f"{secret}_hash"], given):
            return None
        with self._writing() as db:
            attempts.forgive_typos(db, attempt)
        return _person(row)
