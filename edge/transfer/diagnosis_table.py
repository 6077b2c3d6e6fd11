"""A laboratory's table of slides and their known diagnoses."""

from dataclasses import dataclass

from edge.base.errors import CallError, DataError
from edge.base.i18n import _
from edge.base.tables import Layout, Values
from edge.rules.diagnosis_names import result_named
from edge.transfer.table_files import read_rows


@dataclass(frozen=True)
class TableRow:
    """As it was written. Any cell may be empty."""

    line: int
    slide: str
    diagnosis: str
    basis: str = ""


def _is_row(values: Values) -> bool:
    return "slide" in values and result_named(values.get("diagnosis", "").strip('"')) is not None


_LAYOUT = Layout(
    ("slide", "diagnosis"),
    _is_row,
    dict.fromkeys(("slides", "slide_id", "slideid", "slide_no", "slide_number"), "slide")
    | dict.fromkeys(("diagnoses", "known_diagnosis", "reference_diagnosis"), "diagnosis"),
)
_COLUMNS = (*_LAYOUT.columns, "basis")


def read_diagnosis_table(content: bytes) -> list[TableRow]:
    try:
        found = read_rows(content, _LAYOUT)
        cells = ((line, [row.get(name, "") for name in _COLUMNS]) for line, row in found)
        # Two tables that were pasted together have the header twice.
        rows = [
            TableRow(line, *texts)
            for line, texts in cells
            if any(texts[:2]) and tuple(_LAYOUT.names(texts[:2])) != _LAYOUT.columns
        ]
        if not any(row.diagnosis for row in rows):
            raise DataError(_("no row below the header has a diagnosis."))
    except DataError as error:
        raise CallError(_("The table cannot be used: %(why)s") % {"why": error}) from error
    return rows
