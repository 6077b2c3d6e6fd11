"""Figures as a file: HTML that needs no other, or CSV. Neither is sealed."""

import codecs
import csv
from typing import IO

from jinja2 import Environment, FileSystemLoader

from edge.base.i18n import _
from edge.transfer.templating import TEMPLATES, equip
from edge.upkeep.quality.figure_rows import COLUMNS, month_rows, validation_rows
from edge.upkeep.quality.month import Month
from edge.upkeep.quality.month_sheet import month_sheet
from edge.upkeep.quality.sheets import Sheet
from edge.upkeep.quality.validation import Validation
from edge.upkeep.quality.validation_sheet import OWN_CHECK, validation_sheet

Figures = Month | Validation
MEDIA_TYPES = {"html": "text/html", "csv": "text/csv"}


def sheet_of(figures: Figures) -> Sheet:
    return month_sheet(figures) if isinstance(figures, Month) else validation_sheet(figures)


def stem_of(figures: Figures) -> str:
    if isinstance(figures, Month):
        return f"quality-{figures.month}"
    return f"local-validation-{figures.basis}" if figures.basis else "local-validation"


def write_figures(figures: Figures, kind: str, file: IO[bytes]) -> str:
    """Returns the name that suits the file, without its ending."""
    if kind == "html":
        templates = equip(Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True))
        page = templates.get_template("quality_export.html").render(sheet=sheet_of(figures))
        file.write(page.encode())
        return stem_of(figures)
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    table = csv.DictWriter(codecs.getwriter("utf-8-sig")(file), COLUMNS)
    table.writeheader()
    if isinstance(figures, Month):
        table.writerows(month_rows(figures))
    else:
        table.writerow({"section": "about", "measure": "notice", "value": _(OWN_CHECK)})
        table.writerows(validation_rows(figures))
    return stem_of(figures)
