"""A span of days, as people type them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from edge.base.clock import TIME_FORMAT
from edge.base.errors import CallError
from edge.base.i18n import _

YEARS = range(1970, 3000)
_SPELLINGS = (
    "%Y %m %d",
    "%Y%m%d",
    "%d %m %Y",
    "%m %d %Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
)


def typed_day(text: str) -> date:
    """With any separators. `3/4/2031` is refused, since countries read it differently."""
    words, days = " ".join(re.findall(r"[0-9]+|[A-Za-z]+", text[:40])), set[date]()
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            if " " in spelling or len(words) == len("20310304"):
                days.add(datetime.strptime(words, spelling).date())
    if len(days) > 1:
        message = _("%(text)s could be %(one)s or %(other)s: write it in that way.")
        raise CallError(message % {"text": text, "one": min(days), "other": max(days)})
    if not days or min(days).year not in YEARS:
        message = _("%(text)s is not a date: write it as year-month-day, such as 2031-03-24.")
        raise CallError(message % {"text": text[:40]})
    return days.pop()


def _midnight(day: date) -> str:
    return datetime.combine(day, time()).astimezone(UTC).strftime(TIME_FORMAT)


@dataclass(frozen=True)
class Period:
    """Both days are in it, by this machine's time zone. An end that is None is open."""

    first: date | None = None
    last: date | None = None

    def __post_init__(self) -> None:
        if self.first and self.last and self.first > self.last:
            raise CallError(_("The first day is after the last."))

    @classmethod
    def typed(cls, first: str | None, last: str | None) -> "Period | None":
        days = [typed_day(text) if text and text.strip() else None for text in (first, last)]
        return cls(*days) if any(days) else None

    @property
    def timestamps(self) -> tuple[str, str]:
        """Its first instant, and the one after its last."""
        end = _midnight(self.last + timedelta(days=1)) if self.last else "9999"
        return _midnight(self.first) if self.first else "", end
