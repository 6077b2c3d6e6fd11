"""A month's figures in words."""

import calendar
import statistics
from collections.abc import Iterator

from edge.base.i18n import N_, _
from edge.rules.second_reads import Stage
from edge.rules.wording import label_text
from edge.upkeep.quality.drift import Measure, RigDrift, months_up_to
from edge.upkeep.quality.month import NO_RESULT, REJECTED, UNSATISFACTORY, Month, Ratio
from edge.upkeep.quality.plots import plot_of
from edge.upkeep.quality.sheets import NONE, Section, Sheet, damage_warnings, rate_text

_KINDS = {
    UNSATISFACTORY: N_("Unsatisfactory"),
    REJECTED: N_("Rejected"),
    NO_RESULT: N_("No result yet"),
}
_STAGES = {
    Stage.AWAITED: N_("Awaited"),
    Stage.CALLED_OFF: N_("Called off"),
    Stage.AGREES: N_("Agreed"),
    Stage.DISAGREES: N_("Disagreed, and not settled"),
    Stage.SETTLED: N_("Disagreed, and settled"),
    Stage.AMENDED_SINCE: N_("Agreed, and changed since"),
}
# Each one's name and meaning, the least span of its plots, and how it is written.
_MEASURES = {
    Measure.STAIN_DEPTH: (
        N_("Stain depth"),
        N_("The optical density of the darkest nuclei. It falls as a stain wears out."),
        0.3,
        ".2f",
    ),
    Measure.STAIN_COLOUR: (
        N_("Stain colour"),
        N_("How purple the darkest nuclei are. The camera's colours move it too."),
        0.15,
        ".2f",
    ),
    Measure.FOCUS: (
        N_("Focus"),
        N_("The sharpness of the screened fields. Under about 0.4 they are soft."),
        0.1,
        ".2f",
    ),
    Measure.FLAG_RATE: (
        N_("Flag rate"),
        N_("The share of a slide's cells that were flagged. New models and learning move it too."),
        0.02,
        ".1%",
    ),
}


def _ratio_text(ratio: Ratio) -> str:
    counts = f"{ratio.asc}:{ratio.sil}"
    return counts if ratio.ratio is None else f"{ratio.ratio:.2f} ({counts})"


def _time_text(hours: float | None) -> str:
    if hours is None:
        return NONE
    if hours < 48:
        return _("%(hours).1f hours") % {"hours": hours}
    return _("%(days).1f days") % {"days": hours / 24}


def _rig_name(drift: RigDrift) -> str:
    if not drift.rig:
        return _("Unknown rigs")
    name = _("Rig %(rig)s") % {"rig": drift.rig}
    return f"{drift.laboratory}, {name}" if drift.laboratory else name


def _results(month: Month) -> Iterator[Section]:
    counts = {kind: count for kind, count in month.results.items() if count}
    yield Section(
        _("Results"),
        (_("Result"), _("Slides"), _("Share")),
        [
            (_(_KINDS[k]) if k in _KINDS else label_text(k), str(n), f"{n / month.slides:.1%}")
            for k, n in counts.items()
        ],
        bars=[count / month.slides for count in counts.values()],
    )
    yield Section(
        _("Rates"),
        rows=[
            (_("Unsatisfactory, of those examined"), rate_text(month.unsatisfactory)),
            (_("Abnormal, of the satisfactory"), rate_text(month.abnormal)),
            (_("ASC:SIL ratio"), _ratio_text(month.asc_sil)),
        ],
        notes=[_("The range in brackets is the 95% interval.")],
    )


def _turnaround(month: Month) -> Section:
    times = month.turnaround
    untrusted = _("Slides left out, since a clock may have been wrong: %(count)d.")
    return Section(
        _("Turnaround, from scan to first signature"),
        rows=[
            (_("Slides"), str(times.slides)),
            (_("Median"), _time_text(times.median_hours)),
            (_("Nine in ten within"), _time_text(times.p90_hours)),
            (_("Longest"), _time_text(times.longest_hours)),
        ],
        notes=[untrusted % {"count": times.untrusted}] if times.untrusted else [],
    )


def _second_reads(month: Month) -> Section:
    reads = month.second_reads
    return Section(
        _("Second reads"),
        rows=[
            (_("Agreement"), rate_text(reads.agreement)),
            (_("NILM slides read again"), rate_text(reads.nilm_read_again)),
            (_("NILM, and read again as abnormal"), rate_text(reads.nilm_called_abnormal)),
            *((_(name), str(reads.stages[s])) for s, name in _STAGES.items() if reads.stages[s]),
        ],
    )


def _readers(month: Month) -> Section:
    return Section(
        _("By reader"),
        (_("Reader"), _("Abnormal"), _("High-grade"), _("Unsatisfactory"), _("ASC:SIL ratio")),
        [
            (
                each.reader,
                *map(rate_text, (each.abnormal, each.high_grade, each.unsatisfactory)),
                _ratio_text(each.asc_sil),
            )
            for each in month.readers
        ],
        [_("Each slide counts as it was first signed, before any amendment.")],
    )


def _drift(month: Month, measure: Measure) -> Section:
    name, meaning, least_span, form = _MEASURES[measure]
    rigs = [each for each in month.drift if each.trends[measure].days]
    if not rigs:
        return Section(_(name), notes=[_("None of this month's slides has this measure stored.")])
    trends, rows = [each.trends[measure] for each in rigs], []
    for rig, trend in zip(rigs, trends, strict=True):
        *earlier, now = trend.months
        usual = f"{statistics.median(p.median for p in earlier):{form}}" if earlier else NONE
        rows.append((_rig_name(rig), str(now.slides), f"{now.median:{form}}", usual))
    _weekday, length = calendar.monthrange(*map(int, month.month.split("-")))
    days = {f"{month.month}-{day:02}": str(day) for day in range(1, length + 1)}
    months = {each: each for each in months_up_to(month.month)}
    return Section(
        _(name),
        (_("Rig"), _("Slides"), _("This month"), _("Earlier months")),
        rows,
        [_(meaning), _("Each figure is the median of its slides.")],
        plots=[
            plot_of(_("By month"), [each.months for each in trends], months, least_span, form),
            plot_of(_("By day"), [each.days for each in trends], days, least_span, form),
        ],
        legend=len(rigs) > 1,
    )


def month_sheet(month: Month) -> Sheet:
    counted = _("Slides begun in this month, with their results as they stand now: %(count)d.")
    title = _("Quality in %(month)s") % {"month": month.month}
    notes, warnings = [counted % {"count": month.slides}], damage_warnings(month.damaged)
    if any(month.left_out.values()):
        message = _("Left out: void %(void)d, synthetic %(synthetic)d, reference %(reference)d.")
        notes.append(message % month.left_out)
    if month.untrusted_dates:
        message = _("Slides that may be of another month, since the clock was not set: %(count)d.")
        warnings.append(message % {"count": month.untrusted_dates})
    if not month.slides:
        return Sheet(title, month.laboratory, notes, warnings)
    sections = [*_results(month), _turnaround(month), _second_reads(month)]
    sections += [_readers(month)] if month.readers else []
    sections += [_drift(month, measure) for measure in Measure]
    return Sheet(title, month.laboratory, notes, warnings, sections)
