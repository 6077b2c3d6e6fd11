"""The versions that a site has learnt, and which is in use with each bundle. None is deleted."""

import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from edge.base.clock import timestamp
from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.screening.site import AnySite, Site, parse_site
from edge.store import chain
from edge.store.chain import NO_SLIDE, Kind
from edge.store.database import Part
from edge.store.reading import checked_entries, checked_keys, checked_rows, damage
from edge.store.slide_record import LearnedRecord, LearningRecord
from edge.store.writing import append, insert


def _record(db: sqlite3.Connection, version: str) -> LearnedRecord:
    ((row,),) = checked_rows(db, NO_SLIDE, Kind.LEARNED, version)
    return LearnedRecord(**{**dict(row), "trial": json.loads(row["trial"])})


def _choice(db: sqlite3.Connection, number: int | str) -> sqlite3.Row:
    return checked_rows(db, NO_SLIDE, Kind.IN_USE, number)[0][0]


class Learned(Part):
    def in_use(self, bundle: str) -> str | None:
        """The latest choice for the bundle. Damage to an earlier one is past, and does no harm."""
        with self._reading() as db:
            try:
                for number in reversed(chain.keys_entered(db, NO_SLIDE, Kind.IN_USE)):
                    if (choice := _choice(db, number))["bundle"] == bundle:
                        version: str | None = choice["version"]
                        return version
                checked_keys(db, NO_SLIDE, Kind.IN_USE)
            except DamageError as error:
                raise DamageError(
                    _(
                        "The record of which learned version is in use is damaged: run"
                        " `edge-screen learn --undo`."
                    )
                ) from error
        return None

    def has_chosen(self, bundle: str) -> bool:
        with self._reading() as db:
            query = "SELECT 1 FROM learned_in_use WHERE bundle = ?"
            return db.execute(query, (bundle,)).fetchone() is not None

    def site(self, version: str | None) -> AnySite | None:
        if version is None:
            return None
        with self._reading() as db:
            try:
                return parse_site(_record(db, version).hyperboxes)
            except DamageError as error:
                raise DamageError(
                    _(
                        "The learned version %(version)s is missing or damaged: run `edge-screen"
                        " learn --undo`."
                    )
                    % {"version": version}
                ) from error

    def versions(self) -> tuple[LearnedRecord, ...]:
        """Of every bundle, oldest first."""
        with self._reading() as db:
            rows = db.execute("SELECT version FROM learned_versions ORDER BY rowid").fetchall()
            if {row[0] for row in rows} != {*chain.keys_entered(db, NO_SLIDE, Kind.LEARNED)}:
                raise damage(db)
            return tuple(_record(db, version) for (version,) in rows)

    def record(self) -> LearningRecord:
        with self._reading() as db:
            choices = (_choice(db, number) for number in checked_keys(db, NO_SLIDE, Kind.IN_USE))
            in_use = {choice["bundle"]: choice["version"] for choice in choices}
            return LearningRecord(self.versions(), in_use)

    def use(self, bundle: str, version: str | None) -> None:
        with self._writing() as db:
            choice = {"bundle": bundle, "version": version}
            append(db, NO_SLIDE, Kind.IN_USE, "learned_in_use", choice)

    def keep(self, record: LearnedRecord) -> bool:
        """Says whether the version was lacking, or was damaged."""
        with self._writing() as db:
            if chain.holds(db, NO_SLIDE, Kind.LEARNED, record.version):
                return False
            values = asdict(record) | {"trial": json.dumps(record.trial)}
            insert(db, "learned_versions", values, "REPLACE")
            chain.enter(db, NO_SLIDE, Kind.LEARNED, record.version)
        return True

    def adopt(self, bundle: str, site: Site, trial: dict[str, Any]) -> None:
        """Store a version and put it in use, both or neither. Its `trial` names its `slides`."""
        with self._writing() as db:
            # A damaged version that is learnt anew could otherwise become its own ancestor.
            is_new = site.version not in chain.keys_entered(db, NO_SLIDE, Kind.LEARNED)
            in_use = self.in_use(bundle)
            parent = in_use if is_new else None
            self.keep(LearnedRecord(site.version, bundle, parent, site.content, trial, timestamp()))
            self.use(bundle, site.version)
            for uid in trial.get("slides", ()):
                if row := db.execute("SELECT id FROM slides WHERE uid = ?", (uid,)).fetchone():
                    self.note_taught(row["id"], [site.version])

    def taught_by(self, slide_id: int) -> tuple[str, ...]:
        """The versions that were learnt from the slide, in any store that has told of them."""
        with self._reading() as db:
            rows = checked_entries(db, slide_id, Kind.TAUGHT)
        return tuple(sorted(row["version"] for row in rows))

    def note_taught(self, slide_id: int, versions: Iterable[str]) -> None:
        with self._writing() as db:
            for version in sorted({*versions} - {*self.taught_by(slide_id)}):
                if not re.fullmatch("[0-9a-f]{1,64}", version):
                    raise ValueError("a learnt version is malformed")
                values = {"slide_id": slide_id, "version": version}
                append(db, slide_id, Kind.TAUGHT, "taught_slides", values)

    def undo(self, bundle: str) -> str | None:
        """Go back to the version before the one in use, and name it. None is the bundle alone."""
        parent = None
        with self._writing() as db:
            # Where the way back is damaged, the bundle alone is what remains.
            with suppress(DamageError):
                if (version := self.in_use(bundle)) is None:
                    raise CallError(_("No learned version is in use, so there is nothing to undo."))
                parent = _record(db, version).parent
            self.use(bundle, parent)
        return parent
