"""Finding a table's header and rows, whatever its separator, title and further columns."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from edge.base.errors import DataError
from edge.base.i18n import _

HEADER_WITHIN_ROWS = 50

Values = dict[str, str]
"""A row's cells by the name of their column, without the spaces around them."""
Lines = Iterator[tuple[int, Sequence[str]]]
"""Each row's cells, with the number of its first line."""
Rows = Iterator[tuple[int, Values]]


@dataclass(frozen=True)
class Layout:
    """`aliases` are other names for the `columns`.

    `is_row` tells a line that an open quotation has taken into a cell from a line of a note.
    """

    columns: tuple[str, ...]
    is_row: Callable[[Values], bool]
    aliases: Mapping[str, str] = field(default_factory=dict)

    def names(self, cells: Iterable[str]) -> list[str]:
        keys = (re.sub(r"[\s-]+", "_", cell.strip().casefold()).strip("_.:") for cell in cells)
        return [self.aliases.get(key, key) for key in keys]


def no_header(layout: Layout) -> DataError:
    message = _("no header row has the columns %(columns)s.")
    return DataError(message % {"columns": ", ".join(layout.columns)})


def rows_of_text(text: str, layout: Layout) -> Rows:
    """Those below the header that are not empty."""
    for delimiter in ",;\t|":
        if rows := rows_below_header(_lines(text, delimiter), layout, delimiter):
            return rows
    raise no_header(layout)


def rows_below_header(lines: Lines, layout: Layout, delimiter: str | None = None) -> Rows | None:
    """None if there is no header. A spreadsheet's own cells have no `delimiter`."""
    for _line, cells in islice(lines, HEADER_WITHIN_ROWS):
        if {*layout.columns} <= {*(header := layout.names(cells))}:
            if repeated := [name for name in layout.columns if header.count(name) > 1]:
                message = _("the column %(column)s appears twice: remove one.")
                raise DataError(message % {"column": repeated[0]})
            return _rows(lines, header, layout, delimiter)
    return None


def _lines(text: str, delimiter: str) -> Lines:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        message = _("line %(line)d cannot be read: look for a quotation that is never closed.")
        raise DataError(message % {"line": line}) from error


def _rows(lines: Lines, header: list[str], layout: Layout, delimiter: str | None) -> Rows:
    def named(cells: Iterable[str]) -> Values:
        return dict(zip(header, map(str.strip, cells), strict=False))

    for line, cells in lines:
        if not any(map(str.strip, cells)):
            continue
        if delimiter:
            # A quotation mark left open takes the rows below into one cell, separators and all.
            below = (part for cell in cells for part in cell.split("\n")[1:])
            if any(layout.is_row(named(part.split(delimiter))) for part in below):
                message = _("line %(line)d opens a quotation that takes in other rows: close it.")
                raise DataError(message % {"line": line})
            if any(map(str.strip, cells[len(header) :])):
                message = _("line %(line)d has more cells than the header: check its separators.")
                raise DataError(message % {"line": line})
        yield line, named(cells)
