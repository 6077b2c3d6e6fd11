"""A table from the bytes of a file: text in the usual encodings, or an Excel workbook."""

import io
import warnings
import zipfile
from itertools import islice

from edge.base.errors import DataError
from edge.base.i18n import _
from edge.base.tables import Layout, Rows, Values, no_header, rows_below_header, rows_of_text

MAX_FILE_MB = 5
MAX_ROWS = 10_000
# A workbook is a ZIP file. The most rows, in 22 columns, unpack to 8 MB.
MAX_UNPACKED_MB = 20
_SHEET_ROWS = 2**20
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_rows(content: bytes, layout: Layout) -> list[tuple[int, Values]]:
    if len(content) > MAX_FILE_MB * 1e6:
        raise _too_large(MAX_FILE_MB)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _workbook_rows(content, layout)
    # Imported here, as openpyxl is below, because every other command can start without it.
    from charset_normalizer import from_bytes

    # IDs look like noise to it, so it only says which encodings fit, and not which reads best.
    fitting = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    text = min(fitting, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
    if text is None:
        raise _unreadable()
    return _limited(rows_of_text(str(text), layout))


def _workbook_rows(content: bytes, layout: Layout) -> list[tuple[int, Values]]:
    found = {}
    for title, cells in _sheets(content).items():
        if rows := rows_below_header(iter(cells), layout):
            found[title] = _limited(rows)
    if len(found) > 1:
        message = _("the sheets %(sheets)s each hold such a table: keep one, or join them.")
        raise DataError(message % {"sheets": ", ".join(found)})
    if not found:
        raise no_header(layout)
    return found.popitem()[1]


def _sheets(content: bytes) -> dict[str, list[tuple[int, list[str]]]]:
    """The rows that are not empty, of each sheet that is not hidden."""
    from openpyxl import load_workbook

    sheets = {}
    try:
        with zipfile.ZipFile(file := io.BytesIO(content)) as packed:
            if sum(entry.file_size for entry in packed.infolist()) > MAX_UNPACKED_MB * 1e6:
                raise _too_large(MAX_UNPACKED_MB)
        with warnings.catch_warnings(action="ignore"):  # Of styles and the like that it passes by.
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state them wrongly.
                    rows = enumerate(islice(sheet.values, _SHEET_ROWS), 1)
                    sheets[sheet.title] = [
                        (line, ["" if cell is None else str(cell) for cell in row])
                        for line, row in rows
                        if row.count(None) < len(row)
                    ]
    except DataError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and ZIP readers raise.
        raise _unreadable() from error
    return sheets


def _limited(rows: Rows) -> list[tuple[int, Values]]:
    if len(taken := list(islice(rows, MAX_ROWS + 1))) > MAX_ROWS:
        message = _("it has more than %(most)d rows: keep only the rows that you need.")
        raise DataError(message % {"most": MAX_ROWS})
    return taken


def _too_large(most_mb: int) -> DataError:
    message = _("it holds more than %(most)d MB: keep only the rows and columns that you need.")
    return DataError(message % {"most": most_mb})


def _unreadable() -> DataError:
    return DataError(_("it is neither text nor an open .xlsx workbook: save it as “CSV UTF-8”."))
