"""Figures as people read them: on the page, in an exported file, and in a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.base.i18n import _
from edge.rules.rates import Rate
from edge.upkeep.quality.plots import Plot

NONE = "–"


@dataclass(frozen=True)
class Section:
    """A row's first cell names it. A row may have one of the `slide_ids`, or a share as `bars`.

    With a `legend`, each row has the sign of its line in the `plots`.
    """

    title: str
    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()
    slide_ids: Sequence[int] = ()
    bars: Sequence[float] = ()
    plots: Sequence[Plot] = ()
    legend: bool = False


@dataclass(frozen=True)
class Sheet:
    title: str
    laboratory: str
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)


def rate_text(rate: Rate) -> str:
    if not rate.of:
        return NONE
    shares = {"share": rate.share, "low": rate.low, "high": rate.high}
    percents = {name: f"{share:.1%}" for name, share in shares.items()}
    return _("%(count)d of %(of)d, %(share)s (%(low)s to %(high)s)") % (vars(rate) | percents)


def damage_warnings(damaged: Sequence[str]) -> list[str]:
    message = _("These slides are damaged in the store, and count in no figure: %(slides)s.")
    return [message % {"slides": ", ".join(damaged)}] if damaged else []
