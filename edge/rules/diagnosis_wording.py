"""A reference slide's known diagnosis in words."""

from edge.base.i18n import _
from edge.rules.bethesda_wording import short_name
from edge.rules.diagnoses import DiagnosisEntry


def entry_text(entry: DiagnosisEntry) -> str:
    when = ", ".join(filter(None, [entry.by, entry.at[:10]]))
    if entry.result is None:
        return _("Known diagnosis taken back (%(when)s).") % {"when": when}
    message = _("Made a reference slide, known to be %(result)s (%(when)s).")
    return message % {"result": short_name(entry.result), "when": when}
