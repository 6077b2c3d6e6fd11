"""One CSV row a slide, for a spreadsheet."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO

from edge.base.i18n import _
from edge.rules import wording
from edge.rules.second_reads import BlindRead
from edge.rules.signoff import Signoff
from edge.store.store import Store
from edge.transfer.summary import SlideSummary, summaries_of

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?ember|t|ober)?"
# A formula, in half or full width, or the apostrophe that marks text: it must stay removable.
_FORMULA = re.compile(r"\s*[-=+@'\uff1d\uff0b\uff0d\uff20]")
# What a spreadsheet rewrites as a number, date, time or truth value: 007, 1E5, 3-4, MAR-1.
_VALUE = re.compile(
    rf"(?=.*\d)([\d\s.,:/%$()+-]|(?<=\d)(e|t(?=\d+:))|{_MONTH}|[ap]m)+|true|false", re.I
)
_SURVIVES = re.compile(r"0|[1-9][0-9]{0,10}")
# A spreadsheet set to split at semicolons or tabs starts a cell there, whatever the quotes say.
_SPLIT_FORMULA = re.compile(r"""(?<=[;\t\n])(?=[ "]*[-=+@])""")


def as_text(text: str) -> str:
    """With an apostrophe in front, wherever a spreadsheet would run or rewrite the text."""
    altered = _FORMULA.match(text) or (_VALUE.fullmatch(text) and not _SURVIVES.fullmatch(text))
    return ("'" if altered else "") + _SPLIT_FORMULA.sub("'", text)


def _yes_no(holds: bool) -> str:
    return "yes" if holds else "no"


def _signed(column: Callable[[Signoff], object]) -> Callable[[SlideSummary], object]:
    """Empty unless one result stands: an outdated or disputed NILM must not be read as one."""
    return lambda summary: column(summary.standing.final) if summary.standing.final else ""


def _superseded(column: Callable[[Signoff], str]) -> Callable[[SlideSummary], object]:
    """There are several when one amendment settles a dispute."""
    return lambda s: " ".join(map(column, s.standing.superseded)) if s.standing.final else ""


def _results_or_adequacy(signoff: Signoff | BlindRead) -> str:
    return "+".join(signoff.statement.results) or signoff.statement.adequacy


def _readings(summary: SlideSummary, readings: Iterable[Signoff | BlindRead]) -> str:
    """Empty unless a result stands, as that is."""
    return " ".join(map(_results_or_adequacy, readings)) if summary.standing.final else ""


def _notice(summary: SlideSummary) -> str:
    void = [wording.VOID] if summary.stored.history.voided else []
    return " ".join(map(_, (*void, wording.NOTICE, wording.NOT_ASSESSED)))


COLUMNS: dict[str, Callable[[SlideSummary], object]] = {
    "slide": lambda s: as_text(s.slide.barcode),
    "state": lambda s: s.standing.state,
    "result": _signed(lambda s: s.statement.result),
    "adequacy": _signed(lambda s: s.statement.adequacy),
    "glass_read": _signed(lambda s: _yes_no(s.statement.glass_read)),
    "reviewer": _signed(lambda s: as_text(s.reviewer)),
    "signed_at": _signed(lambda s: s.signed_at),
    "clock_trusted": _signed(lambda s: _yes_no(s.clock_trusted)),
    "note": _signed(lambda s: as_text(s.statement.note)),
    "amendment_reason": _signed(lambda s: as_text(s.statement.amendment_reason)),
    "cells_reviewed": lambda s: len(s.labels),
    "cells_signed_abnormal": lambda s: len(s.abnormal_cells),
    "outcome": lambda s: s.slide.outcome,
    "score": lambda s: s.slide.score,
    "cell_count": lambda s: s.slide.cell_count,
    "flagged_count": lambda s: s.slide.flagged_count,
    "area_mm2": lambda s: s.slide.area_mm2,
    "complete": lambda s: _yes_no(s.slide.complete),
    "adequate": lambda s: _yes_no(s.slide.adequate),
    "unfamiliar": lambda s: _yes_no(s.slide.unfamiliar),
    "specimen": lambda s: s.slide.specimen,
    "synthetic": lambda s: _yes_no(s.stored.synthetic),
    "started_at": lambda s: as_text(s.stored.started_at),
    "started_clock_trusted": lambda s: {True: "yes", False: "no", None: ""}[s.stored.clock_trusted],
    "bundle": lambda s: as_text(s.slide.bundle),
    "learned": lambda s: as_text(s.slide.learned or ""),
    "unfamiliar_reason": lambda s: (
        as_text(_(s.slide.unfamiliar_reason)) if s.slide.unfamiliar_reason else ""
    ),
    "notice": _notice,
    "gap_count": lambda s: s.slide.gap_count,
    "withdrawn_count": lambda s: s.slide.withdrawn_count,
    "causes": lambda s: as_text(" ".join(wording.causes(s.slide))),
    "corrections": lambda s: as_text(
        " ".join(map(wording.correction_text, s.stored.history.corrections))
    ),
    "second_result": _signed(lambda s: s.statement.second_result),
    "glandular_origin": _signed(lambda s: s.statement.glandular_origin),
    "findings": _signed(lambda s: " ".join(s.statement.findings)),
    "recommendation": _signed(lambda s: as_text(s.statement.recommendation)),
    "laboratory": _signed(lambda s: as_text(s.laboratory)),
    "superseded_result": _superseded(_results_or_adequacy),
    "superseded_signed_at": _superseded(lambda s: s.signed_at),
    "squamous_count": lambda s: s.slide.squamous_count,
    "second_read": lambda s: s.second_read or "",
    "first_reader": lambda s: as_text("; ".join(each.reviewer for each in s.first_reads)),
    "first_reader_result": lambda s: _readings(s, s.first_reads),
    "second_reader": lambda s: as_text("; ".join(read.reader for read in s.second_reads)),
    "second_reader_result": lambda s: _readings(s, s.second_reads),
    "second_read_at": lambda s: " ".join(read.at for read in s.second_reads),
}


def write_table(store: Store, slide_ids: Sequence[int], file: IO[bytes]) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    rows = csv.writer(codecs.getwriter("utf-8-sig")(file))
    rows.writerow(COLUMNS)
    for summary in summaries_of(store, slide_ids):
        rows.writerow([column(summary) for column in COLUMNS.values()])
