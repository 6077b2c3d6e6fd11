"""A known diagnosis in words."""

from edge.base.i18n import N_, _
from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import short_name
from edge.rules.diagnoses import Basis, DiagnosisEntry

BASES = {Basis.GLASS: N_("From the glass"), Basis.HISTOLOGY: N_("From histology")}
IN_TISSUE = {
    Result.NILM: N_("No lesion"),
    Result.LSIL: N_("CIN 1"),
    Result.HSIL: N_("CIN 2 or 3"),
}


def known_name(result: Result, basis: Basis) -> str:
    if basis is Basis.GLASS:
        return short_name(result)
    name = _(IN_TISSUE[result]) if result in IN_TISSUE else short_name(result)
    return _("%(diagnosis)s (histology)") % {"diagnosis": name}


def entry_text(entry: DiagnosisEntry) -> str:
    when = ", ".join(filter(None, [entry.by, entry.at[:10]]))
    if entry.result is None:
        return _("Known diagnosis taken back (%(when)s).") % {"when": when}
    message = _("Known diagnosis entered: %(result)s (%(when)s).")
    return message % {"result": known_name(entry.result, entry.basis), "when": when}
