"""Figures as the rows of a spreadsheet, one figure a row. Their names are codes."""

from collections.abc import Iterator, Mapping

from edge.rules.rates import Rate
from edge.transfer.table import as_text
from edge.upkeep.quality.month import Month
from edge.upkeep.quality.validation import Validation

COLUMNS = ("section", "group", "date", "measure", "value", "count", "of", "low", "high")
Row = dict[str, object]


def _rows(
    section: str, figures: Mapping[str, object], group: str = "", prefix: str = ""
) -> Iterator[Row]:
    """A figure that has parts gives a row for each, such as `asc_sil.ratio`."""
    for name, figure in figures.items():
        row: Row = {"section": section, "group": as_text(group), "measure": prefix + name}
        if isinstance(figure, Rate):
            share = {**vars(figure), "value": round(figure.share, 4)}
            yield row | (share if figure.of else {"count": 0, "of": 0})
        elif isinstance(figure, str):
            yield row | {"value": as_text(figure)}
        elif figure is None or isinstance(figure, int | float):
            yield row | {"value": figure}
        else:
            parts = figure if isinstance(figure, dict) else vars(figure)
            yield from _rows(section, parts, group, f"{prefix}{name}.")


def _of(figures: object, *names: str) -> dict[str, object]:
    return {name: getattr(figures, name) for name in names}


def month_rows(month: Month) -> Iterator[Row]:
    about = _of(month, "month", "laboratory", "slides", "left_out", "untrusted_dates")
    yield from _rows("about", about | {"damaged": len(month.damaged)})
    yield from _rows("results", month.results)
    yield from _rows("rates", _of(month, "unsatisfactory", "abnormal", "asc_sil"))
    yield from _rows("turnaround", vars(month.turnaround))
    yield from _rows("second_reads", vars(month.second_reads))
    for reader in month.readers:
        figures = _of(reader, "slides", "abnormal", "high_grade", "unsatisfactory", "asc_sil")
        yield from _rows("readers", figures, reader.reader)
    for rig in month.drift:
        group = as_text(f"{rig.laboratory} {rig.rig}".strip())
        for measure, trend in rig.trends.items():
            for section, points in (("drift_months", trend.months), ("drift_days", trend.days)):
                for point in points:
                    named: Row = {"section": section, "group": group, "measure": measure}
                    dated = {"date": as_text(point.when), "count": point.slides}
                    yield {**named, **dated, "value": point.median}


def validation_rows(found: Validation) -> Iterator[Row]:
    counts = ("slides", "bases", "left_out", "unread", "unsatisfactory_readings")
    about = _of(found, "laboratory", "basis", *counts) | {"damaged": len(found.damaged)}
    yield from _rows("about", about)
    groups = [("readers_together", "", found.readers_together), ("machine", "", found.machine)]
    groups += [("readers", name, each) for name, each in found.readers.items()]
    for section, group, accuracies in groups:
        yield from _rows(section, {str(at): each for at, each in accuracies.items()}, group)
    for case in found.discordant:
        said = "; ".join(f"{r.reader}: {r.result or 'unsatisfactory'}" for r in case.readings)
        error = {"readings": said, "error": "too-low" if case.missed else "too-high"}
        yield from _rows("discordant", _of(case, "known", "basis", "outcome") | error, case.slide)
