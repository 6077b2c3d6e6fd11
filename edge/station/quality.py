"""The laboratory's quality: month by month, and against known diagnoses."""

import os
from functools import partial
from pathlib import Path
from typing import IO

from edge.base.clock import timestamp
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.mounts import Disk
from edge.rules.diagnoses import Basis
from edge.station.review import Review
from edge.store.months import MONTH
from edge.store.store import Store
from edge.transfer.files import add_file, replace_file
from edge.upkeep.quality.files import MEDIA_TYPES, Figures, write_figures
from edge.upkeep.quality.month import Month, month_of
from edge.upkeep.quality.validation import Validation, validation_of


def _checked(kind: str) -> str:
    if kind not in MEDIA_TYPES:
        raise CallError(_("Choose a format."))
    return kind


class Quality:
    """No figure needs a picture. A file's `kind` is `html` or `csv`."""

    def __init__(self, store: Store, review: Review) -> None:
        self._store, self._review = store, review

    def months(self) -> list[str]:
        """Those that have slides, the latest first."""
        return self._store.months.with_slides()

    def month(self, month: str | None = None) -> Month:
        """Such as `2031-05`. Left out, it is the latest with slides that the clock has reached."""
        if month is not None and not MONTH.fullmatch(month):
            raise CallError(_("Write a month as its year and number, such as 2031-05."))
        with self._store.snapshot():
            now, months = timestamp()[:7], self.months()
            usual = next((each for each in months if each <= now), months[-1] if months else now)
            return month_of(self._store, month or usual)

    def validation(self, basis: Basis | None = None) -> Validation:
        """Against every known diagnosis, or only those of one `basis`."""
        with self._store.snapshot():
            return validation_of(self._store, basis and Basis(basis))

    def write(self, figures: Figures, kind: str, file: IO[bytes]) -> str:
        """Returns the name that suits the file."""
        return f"{write_figures(figures, _checked(kind), file)}.{kind}"

    def export(
        self, figures: Figures, kind: str, out: str | os.PathLike[str], disk: Disk | None = None
    ) -> Path:
        """Replace the file `out`, or if it is a folder, add a file to it. Returns the file."""
        write, path = partial(write_figures, figures, _checked(kind)), Path(out)
        if disk or path.is_dir():
            return add_file(path, f".{kind}", write, disk or Disk.holding(path))
        replace_file(path, write)
        return path
