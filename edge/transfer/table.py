"""One CSV row a slide, for a spreadsheet."""

import codecs
import csv
import re
import sqlite3
from collections.abc import Callable, Sequence
from typing import IO

from edge.base.i18n import _
from edge.rules import wording
from edge.rules.signoff import Signoff
from edge.transfer.dossier import Dossier, dossiers_of

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?ember|t|ober)?"
# A formula, in half or full width, or the apostrophe that marks text: it must stay removable.
_FORMULA = re.compile(r"\s*[-=+@'\uff1d\uff0b\uff0d\uff20]")
# What a spreadsheet rewrites as a number, date, time or truth value: 007, 1E5, 3-4, MAR-1.
_VALUE = re.compile(rf"(?=.*\d)([\d\s.,:/%$()+-]|(?<=\d)e|{_MONTH}|[ap]m)+|true|false", re.I)
_SURVIVES = re.compile(r"0|[1-9][0-9]{0,10}")
# A spreadsheet set to split at semicolons or tabs starts a cell there, whatever the quotes say.
_SPLIT_FORMULA = re.compile(r"""(?<=[;\t\n])(?=[ "]*[-=+@])""")


def as_text(text: str) -> str:
    """With an apostrophe in front, wherever a spreadsheet would run or rewrite the text."""
    altered = _FORMULA.match(text) or (_VALUE.fullmatch(text) and not _SURVIVES.fullmatch(text))
    return ("'" if altered else "") + _SPLIT_FORMULA.sub("'", text)


def _yes_no(holds: bool) -> str:
    return "yes" if holds else "no"


def _signed(column: Callable[[Signoff], object]) -> Callable[[Dossier], object]:
    """Empty unless one result stands: an outdated or disputed NILM must not be read as one."""
    return lambda dossier: column(dossier.standing.final) if dossier.standing.final else ""


COLUMNS: dict[str, Callable[[Dossier], object]] = {
    "slide": lambda d: as_text(d.slide.slide),
    "state": lambda d: d.standing.state,
    "result": _signed(lambda s: s.statement.result),
    "adequacy": _signed(lambda s: s.statement.adequacy),
    "glass_read": _signed(lambda s: _yes_no(s.statement.glass_read)),
    "reviewer": _signed(lambda s: as_text(s.reviewer)),
    "signed_at": _signed(lambda s: s.signed_at),
    "clock_trusted": _signed(lambda s: _yes_no(s.clock_trusted)),
    "note": _signed(lambda s: as_text(s.statement.note)),
    "amendment_reason": _signed(lambda s: as_text(s.statement.amendment_reason)),
    "cells_reviewed": lambda d: len(d.labels),
    "cells_signed_abnormal": lambda d: len(d.abnormal_cells),
    "outcome": lambda d: d.slide.outcome,
    "score": lambda d: d.slide.score,
    "cell_count": lambda d: d.slide.cell_count,
    "flagged_count": lambda d: d.slide.flagged_count,
    "area_mm2": lambda d: d.slide.area_mm2,
    "complete": lambda d: _yes_no(d.slide.complete),
    "adequate": lambda d: _yes_no(d.slide.adequate),
    "unfamiliar": lambda d: _yes_no(d.slide.unfamiliar),
    "specimen": lambda d: d.slide.specimen,
    "synthetic": lambda d: _yes_no(d.stored.synthetic),
    "started_at": lambda d: as_text(d.stored.started_at),
    "started_clock_trusted": lambda d: {True: "yes", False: "no", None: ""}[d.stored.clock_trusted],
    "bundle": lambda d: as_text(d.slide.bundle),
    "learned": lambda d: as_text(d.slide.learned or ""),
    "unfamiliar_reason": lambda d: (
        as_text(_(d.slide.unfamiliar_reason)) if d.slide.unfamiliar_reason else ""
    ),
    "notice": lambda d: f"{_(wording.NOTICE)} {_(wording.NOT_ASSESSED)}",
}


def write_table(db: sqlite3.Connection, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    rows = csv.writer(codecs.getwriter("utf-8-sig")(file))
    rows.writerow(COLUMNS)
    for dossier in dossiers_of(db, slide_ids):
        rows.writerow([column(dossier) for column in COLUMNS.values()])
