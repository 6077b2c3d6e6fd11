"""Accounts: a password to log in, and for reviewers a PIN to sign. There is no default one."""

import hashlib
import secrets
import sqlite3
import time
import unicodedata
from dataclasses import dataclass

from edge.base.errors import CallError, StoreError
from edge.base.i18n import _
from edge.base.names import checked_name
from edge.store.attempts import count_attempt, forget_attempts, take_back_attempt, too_many_attempts
from edge.store.database import Part

PASSWORD_LENGTHS = range(10, 201)
PIN_LENGTHS = range(6, 13)
FREE_FAILURES = 5
# Higher, because several people share a tablet. It stops one machine from trying every name.
FREE_FAILURES_OF_AN_ADDRESS = 20
# werkzeug's default. It takes 32 MB, which a Pi can spare for each of the server's threads.
HASH_METHOD = "scrypt:32768:8:1"
LOGIN_LASTS_S = 12 * 3600


@dataclass(frozen=True)
class Person:
    name: str
    reviewer: bool
    administrator: bool
    active: bool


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

    def change_secrets(self, name: str, password: str = "", pin: str = "") -> None:
        """An empty one stays as it was. A new password ends the person's logins."""
        if not (password or pin):
            raise CallError(_("Give a new password, a new PIN or both."))
        changes = {"password": _password_hash(password)} if password else {}
        changes |= {"pin": _pin_hash(pin)} if pin else {}
        with self._writing() as db:
            row = _known(db, name)
            for secret, hashed in changes.items():
                db.execute(f"UPDATE people SET {secret}_hash = ? WHERE id = ?", (hashed, row["id"]))
                forget_attempts(db, f"{secret} {row['name_key']}")
            if password:
                db.execute("DELETE FROM logins WHERE person_id = ?", (row["id"],))

    def set_active(self, name: str, active: bool) -> None:
        """Nobody is deleted, so that a name under a signature never passes to someone else."""
        with self._writing() as db:
            row = _known(db, name)
            db.execute("UPDATE people SET active = ? WHERE id = ?", (active, row["id"]))
            if not active:
                db.execute("DELETE FROM logins WHERE person_id = ?", (row["id"],))
            if not any(person.active and person.administrator for person in self.everyone()):
                raise CallError(_("The last administrator cannot be disabled: add another first."))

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
        subject, place = f"{secret} {_key(name)}", f"address {address}"
        from_address = {place: FREE_FAILURES_OF_AN_ADDRESS} if address else {}
        with self._writing() as db:
            wait_s = count_attempt(db, {subject: FREE_FAILURES, **from_address})
            row, given = _row(db, name), _one_form(given[: PASSWORD_LENGTHS.stop])
        if wait_s:
            raise too_many_attempts(wait_s)
        if not (row and row["active"] and row[f"{secret}_hash"]):
            _hashed(given)  # As slow as a real check, so that names cannot be probed.
            return None
        if not _matches(row[f"{secret}_hash"], given):
            return None
        with self._writing() as db:
            forget_attempts(db, subject)
            take_back_attempt(db, place)
        return _person(row)
