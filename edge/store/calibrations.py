"""Calibrations in the store: each objective's present one, and the one last replaced or removed.

Each slide has a copy of the one that it was begun with.
"""

import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict, replace

from edge.base.errors import DamageError
from edge.base.typed_json import from_json
from edge.imaging.calibration import Calibration
from edge.store.database import Part
from edge.store.reading import checked_large_row
from edge.store.writing import Values, discard_large_row, put_large_rows

_OWN_COLUMNS = ("objective", "empty_field")
_FIRST_SETTINGS = ("time_us", "analogue_gain", "red_gain", "blue_gain")
# A former calibration's key is its objective's name and then this, which no name can hold.
_FORMER = "\n"


def calibration_values(calibration: Calibration) -> Values:
    settings = asdict(calibration)
    if calibration.exposure and not calibration.exposure.camera:
        # As 0.2.0 wrote it, so that its slides keep their checksums from one store to another.
        settings["exposure"] = {name: settings["exposure"][name] for name in _FIRST_SETTINGS}
    return {name: settings.pop(name) for name in _OWN_COLUMNS} | {"settings": json.dumps(settings)}


def calibration_from(row: sqlite3.Row) -> Calibration:
    own = {name: row[name] for name in _OWN_COLUMNS}
    return from_json(Calibration, json.loads(row["settings"]) | own)


class Calibrations(Part):
    def save(self, calibration: Calibration) -> None:
        with self._writing() as db:
            self.remove(calibration.objective)
            _put(db, calibration.objective, calibration)

    def remove(self, objective: str) -> None:
        """It becomes the objective's former calibration, unless it is damaged."""
        with self._writing() as db:
            with suppress(DamageError):
                if present := self.find(objective):
                    _put(db, objective + _FORMER, present)
            discard_large_row(db, "calibrations", objective)

    def find(self, objective: str) -> Calibration | None:
        with self._reading() as db:
            row = checked_large_row(db, "calibrations", objective)
        return calibration_from(row) if row else None

    def objectives(self) -> list[str]:
        """Those whose calibration is damaged too."""
        return [key for key in self._keys() if not key.endswith(_FORMER)]

    def all(self) -> list[Calibration]:
        with self._reading():
            return [found for name in self.objectives() if (found := self.find(name))]

    def former(self) -> dict[str, Calibration]:
        """By objective. A damaged one is left out."""
        former = {}
        for key in self._keys():
            with suppress(DamageError):
                if key.endswith(_FORMER) and (found := self.find(key)):
                    objective = key.removesuffix(_FORMER)
                    former[objective] = replace(found, objective=objective)
        return former

    def _keys(self) -> list[str]:
        query = "SELECT key FROM checksums WHERE of_table = 'calibrations' ORDER BY key"
        with self._reading() as db:
            return [str(key) for (key,) in db.execute(query)]


def _put(db: sqlite3.Connection, key: str, calibration: Calibration) -> None:
    put_large_rows(
        db, "calibrations", [key], calibration_values(replace(calibration, objective=key))
    )
