"""The CSV of nucleus positions that comes with labelled fields, in CRIC's layout."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from convert.data.classes import canonical
from edge.base.errors import DataError
from edge.base.tables import Layout, rows_of_text
from edge.imaging.pixels import MAX_SIDE_PX

COLUMNS = ("image_filename", "bethesda_system", "nucleus_x", "nucleus_y")
MAX_TABLE_MB = 100
_LAYOUT = Layout(COLUMNS, is_row=lambda values: len(values) >= len(COLUMNS))
_NUMBER = re.compile(r"\d{1,6}([.,]\d{1,20})?([eE][+-]?\d{1,2})?", re.ASCII)
_WITH_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}", re.ASCII)


@dataclass(frozen=True)
class Nucleus:
    """`high_grade` is set once its label is no longer the one that it came with."""

    x: int
    y: int
    label: str
    high_grade: bool | None = None


def read_label_table(path: Path) -> dict[str, list[Nucleus]]:
    """The nuclei of each image that the table names."""
    if not path.is_file():
        raise DataError(f"{path} is not an ordinary file: save the table to the disk first.")
    if path.stat().st_size > MAX_TABLE_MB * 1e6:
        raise DataError(f"{path} is larger than the {MAX_TABLE_MB} MB that a label table may be.")
    try:
        return parse_label_table(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'.") from error
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


def parse_label_table(text: str) -> dict[str, list[Nucleus]]:
    nuclei: dict[str, list[Nucleus]] = {}
    for line, values in rows_of_text(text, _LAYOUT):
        if missing := [name for name in COLUMNS if not values.get(name)]:
            raise DataError(f"line {line} has no {missing[0]}.")
        image, label, x, y = (values[name] for name in COLUMNS)
        nucleus = Nucleus(_position(x, line), _position(y, line), _label(label, line))
        nuclei.setdefault(image, []).append(nucleus)
    if not nuclei:
        raise DataError("there are no rows below the header.")
    return nuclei


def _label(text: str, line: int) -> str:
    # It would make a class of its own, which `--abnormal` would leave among the normal ones.
    if not text.replace("\N{NO-BREAK SPACE}", " ").isprintable():
        raise DataError(f"line {line} has a hidden character in {text!r}: type it again.")
    return canonical(text)


def _position(text: str, line: int) -> int:
    # 1.020 could be 1 or 1020, but no image is wide enough for 578.125 to be anything but 578.
    ambiguous = _WITH_THOUSANDS.fullmatch(text) and int(re.sub("[.,]", "", text)) <= MAX_SIDE_PX
    if _NUMBER.fullmatch(text) and not ambiguous:
        number = Decimal(text.replace(",", "."))
        # A spreadsheet's 1.20E+03 has lost its last digit.
        if int(number.as_tuple().exponent) <= 0:
            return round(number)
    raise DataError(
        f"line {line} has the position {text!r}: write pixels as a plain number such as 1204."
    )
