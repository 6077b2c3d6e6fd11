"""A local validation in words."""

from edge.base.i18n import N_, _
from edge.rules.bethesda_wording import short_name
from edge.rules.diagnosis_wording import known_name
from edge.rules.wording import OUTCOMES
from edge.upkeep.quality.sheets import NONE, Section, Sheet, damage_warnings, rate_text
from edge.upkeep.quality.validation import Case, Threshold, Validation

OWN_CHECK = N_("This is the laboratory's own check. It is not a clinical validation.")
_THRESHOLDS = {
    Threshold.ANY_ABNORMALITY: N_("Any abnormality: ASC-US or CIN 1, or graver"),
    Threshold.HIGH_GRADE: N_("High grade: ASC-H or CIN 2, or graver"),
}
_LEFT_OUT = {
    "learnt": N_("Slides left out, since the rig learnt from them: %(count)d."),
    "perhaps_learnt": N_(
        "Slides left out, since an earlier release may have learnt from them: %(count)d."
    ),
    "in_doubt": N_("Slides left out, since their known diagnosis does not stand: %(count)d."),
}


def _notes(found: Validation) -> list[str]:
    counted = _(
        "Slides with a known diagnosis: %(glass)d from the glass, %(histology)d from histology."
    )
    notes = [counted % found.bases]
    counts = [(_LEFT_OUT[why], n) for why, n in found.left_out.items() if n or why == "learnt"]
    if found.unread:
        counts.append((N_("Slides that nobody has read blind: %(count)d."), found.unread))
    if found.unsatisfactory_readings:
        message = N_("Readings left out, since they were unsatisfactory: %(count)d.")
        counts.append((message, found.unsatisfactory_readings))
    return notes + [_(message) % {"count": count} for message, count in counts]


def _at(found: Validation, threshold: Threshold) -> Section:
    named = [
        (_("Readers together"), found.readers_together),
        *found.readers.items(),
        (_("The machine's priority"), found.machine),
    ]
    return Section(
        _(_THRESHOLDS[threshold]),
        (_("Who"), _("Concordance"), _("Sensitivity"), _("Specificity")),
        [(name, *map(rate_text, vars(each[threshold]).values())) for name, each in named],
        [
            _("The machine does not grade, so priority for a low-grade slide is false here.")
            if threshold is Threshold.HIGH_GRADE
            else _("The range in brackets is the 95% interval.")
        ],
    )


def _row(case: Case) -> tuple[str, ...]:
    readings = (
        f"{each.reader}: {short_name(each.result) if each.result else _('Unsatisfactory')}"
        for each in case.readings
    )
    return (
        case.slide,
        known_name(case.known, case.basis),
        "; ".join(readings) or NONE,
        _(OUTCOMES[case.outcome]) if case.outcome else NONE,
        _("Too low") if case.missed else _("Too high"),
    )


def _discordant(found: Validation) -> Section:
    if not found.discordant:
        return Section(_("Discordant slides"), notes=[_("There are none.")])
    return Section(
        _("Discordant slides"),
        (_("Slide"), _("Known"), _("Readers"), _("Machine"), _("Error")),
        [*map(_row, found.discordant)],
        [_("A reader or the machine differs from the known diagnosis. Misses come first.")],
        slide_ids=[case.id for case in found.discordant],
    )


def validation_sheet(found: Validation) -> Sheet:
    sections = [*(_at(found, each) for each in Threshold), _discordant(found)]
    warnings = [_(OWN_CHECK), *damage_warnings(found.damaged)]
    title = _("Local validation")
    return Sheet(title, found.laboratory, _notes(found), warnings, sections if found.slides else [])
