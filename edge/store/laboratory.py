"""The name of the laboratory that keeps this store."""

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store.chain import NO_SLIDE, Kind
from edge.store.database import Part
from edge.store.reading import checked_entries
from edge.store.writing import append

# Room for a name and a town on one line of a report.
MAX_NAME_LENGTH = 120


def checked_laboratory(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME_LENGTH or not name.replace("\u200c", "").isprintable():
        message = _("A laboratory's name is at most %(most)d printable characters.")
        raise CallError(message % {"most": MAX_NAME_LENGTH})
    return name


class Laboratory(Part):
    @property
    def name(self) -> str:
        """Empty until one is given."""
        with self._reading() as db:
            names = checked_entries(db, NO_SLIDE, Kind.LABORATORY)
        return str(names[-1]["name"]) if names else ""

    def rename(self, name: str) -> None:
        """What has been signed keeps the name that it was signed under."""
        with self._writing() as db:
            if (name := checked_laboratory(name)) != self.name:
                append(db, NO_SLIDE, Kind.LABORATORY, "laboratory_names", {"name": name})
