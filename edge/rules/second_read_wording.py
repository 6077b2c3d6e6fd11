"""Second reads in words. Each constant is translated where it is shown."""

from edge.base.i18n import N_, _
from edge.rules.bethesda_wording import headline
from edge.rules.second_reads import BlindRead, CallOff, Draw, Rereading, Stage, Why

STAGES = {
    Stage.AWAITED: N_("A second read is awaited. The signed result stands meanwhile."),
    Stage.CALLED_OFF: N_("Its second read was called off."),
    Stage.AGREES: N_("The second read agrees."),
    Stage.DISAGREES: N_("The second read disagrees, so there is no result until that is settled."),
    Stage.SETTLED: N_("The second read disagreed, and that has been settled."),
    Stage.AMENDED_SINCE: N_("The second read agreed, but the result has been changed since."),
}
_DRAWS = {
    Why.RANDOM: N_("Drawn at random for a second read (%(when)s)."),
    Why.SCORE: N_("Drawn for a second read from the highest scores (%(when)s)."),
    Why.BY_HAND: N_("Sent for a second read (%(when)s)."),
}


def _when(by: str | None, at: str) -> str:
    return ", ".join(filter(None, [by, at[:10]]))


def draw_text(draw: Draw) -> str:
    return _(_DRAWS[draw.why]) % {"when": _when(draw.by, draw.at)}


def call_off_text(call_off: CallOff) -> str:
    said = {"when": _when(call_off.by, call_off.at), "reason": call_off.reason.rstrip(".")}
    return _("Second read called off (%(when)s): %(reason)s.") % said


def read_text(read: BlindRead) -> str:
    said = {"result": headline(read.statement), "when": _when(read.reader, read.at)}
    return _("Read blind as %(result)s (%(when)s).") % said


def history_texts(rereading: Rereading) -> list[str]:
    """Oldest first."""
    dated = [
        *((each.at, draw_text(each)) for each in rereading.draws),
        *((each.at, call_off_text(each)) for each in rereading.call_offs),
        *((each.at, read_text(each)) for each in rereading.reads),
    ]
    return [text for _at, text in sorted(dated, key=lambda each: each[0])]
