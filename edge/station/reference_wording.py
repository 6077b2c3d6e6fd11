"""What was done to a reference slide, or would be, in words."""

from edge.base.i18n import N_, _
from edge.rules.bethesda_wording import short_name
from edge.rules.diagnosis_wording import known_name
from edge.station.reference_checks import Action, Doubt, Planned

DOUBTS = {
    Doubt.MARKED: N_("Said to be NILM, but a cell is marked abnormal: check the ID."),
    Doubt.PRIORITY: N_("Said to be NILM, but it was given priority: check the ID."),
    Doubt.SIGNED_NILM: N_(
        "Said to be abnormal, but signed as NILM: check the ID, and have the slide read again."
    ),
}
_ACTIONS = {
    Action.ADDED: N_("Reference slide, known to be %(result)s."),
    Action.CHANGED: N_("Known to be %(result)s, in place of %(before)s."),
    Action.REMOVED: N_("Its known diagnosis is taken back."),
    Action.SAME: N_("Known to be %(result)s already."),
}


def action_text(entry: Planned) -> str:
    if entry.action is Action.SAME and entry.result is None:
        return _("It has no known diagnosis to take back.")
    result = entry.result and known_name(entry.result, entry.basis)
    before = entry.before and short_name(entry.before)
    if entry.action is Action.ADDED and entry.signed:
        return _("Known to be %(result)s. What was signed stays as it is.") % {"result": result}
    return _(_ACTIONS[entry.action]) % {"result": result, "before": before}
