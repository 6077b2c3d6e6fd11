"""Calibrations in the store: each objective's present one. Each slide has a copy of its own."""

import json
import sqlite3
from dataclasses import asdict

from edge.base.typed_json import from_json
from edge.imaging.calibration import Calibration
from edge.store.database import Part
from edge.store.reading import checked_large_row
from edge.store.writing import Values, put_large_row

_OWN_COLUMNS = ("objective", "empty_field")


def calibration_values(calibration: Calibration) -> Values:
    settings = asdict(calibration)
    return {name: settings.pop(name) for name in _OWN_COLUMNS} | {"settings": json.dumps(settings)}


def calibration_from(row: sqlite3.Row) -> Calibration:
    own = {name: row[name] for name in _OWN_COLUMNS}
    return from_json(Calibration, json.loads(row["settings"]) | own)


class Calibrations(Part):
    def save(self, calibration: Calibration) -> None:
        with self._writing() as db:
            put_large_row(
                db, "calibrations", calibration.objective, calibration_values(calibration)
            )

    def objectives(self) -> list[str]:
        """Those whose calibration is damaged too."""
        query = "SELECT key FROM checksums WHERE of_table = 'calibrations' ORDER BY key"
        with self._reading() as db:
            return [objective for (objective,) in db.execute(query)]

    def all(self) -> list[Calibration]:
        with self._reading() as db:
            rows = [checked_large_row(db, "calibrations", name) for name in self.objectives()]
        return [calibration_from(row) for row in rows if row]
