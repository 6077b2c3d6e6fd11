"""What was done to a reference slide, or would be, in words."""

from edge.base.i18n import N_, _
from edge.rules.bethesda_wording import short_name
from edge.station.reference_checks import Action, Doubt, Planned

DOUBTS = {
    Doubt.MARKED: N_("Said to be NILM, but a cell is marked abnormal: check the ID."),
    Doubt.PRIORITY: N_("Said to be NILM, but it was given priority: check the ID."),
}
_ACTIONS = {
    Action.ADDED: N_("Reference slide, known to be %(result)s."),
    Action.CHANGED: N_("Known to be %(result)s, in place of %(before)s."),
    Action.REMOVED: N_("Its known diagnosis is taken back."),
    Action.SAME: N_("Known to be %(result)s already."),
    Action.SIGNED: N_("Signed as %(result)s already."),
}


def action_text(entry: Planned) -> str:
    if entry.action is Action.SAME and entry.result is None:
        return _("It has no known diagnosis to take back.")
    result, before = (each and short_name(each) for each in (entry.result, entry.before))
    return _(_ACTIONS[entry.action]) % {"result": result, "before": before}
