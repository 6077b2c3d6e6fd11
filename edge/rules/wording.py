"""The words that pages and reports share. Each is translated where it is shown."""

from collections.abc import Collection

from edge.base import stored_reasons
from edge.base.faults import FrameFault, Oddity
from edge.base.i18n import N_, _, ngettext
from edge.base.records import Outcome, Slide, Specimen, Status, Verdict
from edge.rules.bethesda import Result
from edge.rules.bethesda_wording import short_name
from edge.rules.corrections import Change, Correction
from edge.rules.gallery import Suspicion
from edge.rules.marks import NOT_A_CELL, OTHER_ABNORMAL
from edge.rules.signoff import State

NOTICE = N_("This is a screening aid, not a diagnosis.")
NOT_ASSESSED = N_(
    "The models assess squamous cells in the area examined only. They do not assess glandular"
    " cells or organisms, and have not been clinically validated."
)
MAY_BE_MIXED = N_(
    "Another slide's barcode was read during this scan: withdraw any fields of that slide."
)
VOID = N_("VOID: this record was made in error. Do not use any result that was given for it.")
SYNTHETIC = N_("SYNTHETIC: from the simulated rig, not a patient's slide.")

OUTCOMES = {
    Outcome.PRIORITY_REVIEW: N_("Priority review"),
    Outcome.INCOMPLETE: N_("Incomplete"),
    Outcome.UNFAMILIAR: N_("Unfamiliar"),
    Outcome.INSUFFICIENT: N_("Too few cells"),
    Outcome.ROUTINE_REVIEW: N_("Routine review"),
}
MEANINGS = {
    Outcome.PRIORITY_REVIEW: N_("More suspicious cells than a healthy slide of this size shows."),
    Outcome.INCOMPLETE: N_(
        "The scan did not finish, or some fields could not be read or screened."
    ),
    Outcome.UNFAMILIAR: N_("This material is unlike the training data: read the glass."),
    Outcome.INSUFFICIENT: N_(
        "Too few cells were seen, or too much was obscured, to judge this slide."
    ),
    Outcome.ROUTINE_REVIEW: N_("Not ranked as a priority. This does not exclude disease."),
}
SPECIMENS = {
    Specimen.CONVENTIONAL: N_("Conventional smear"),
    Specimen.LIQUID_BASED: N_("Liquid-based"),
}
STATUSES = {
    Status.SCREENED: N_("Screened"),
    Status.REJECTED: N_("Rejected"),
    Status.DUPLICATE: N_("Seen before"),
    Status.UNREADABLE: N_("Unreadable"),
}
STATES = {
    State.UNSIGNED: N_("Not signed"),
    State.SIGNED: N_("Signed"),
    State.AMENDED: N_("Amended"),
    State.OUTDATED: N_("Changed since signing"),
    State.VOIDED: N_("Void"),
    State.DISPUTED: N_("Signatures disagree"),
    State.CONTESTED: N_("Signed without seeing an abnormal mark"),
    State.DISAGREED: N_("Second read disagrees"),
}
SUSPICIONS = {
    Suspicion.HIGH_GRADE: N_("High-grade"),
    Suspicion.LOW_GRADE: N_("Low-grade"),
    Suspicion.UNGRADED: N_("Abnormal"),
    Suspicion.UNCERTAIN: N_("Uncertain"),
    Suspicion.UNFLAGGED: N_("Not flagged"),
}
FAULTS = {
    FrameFault.DARK: N_("too dark"),
    FrameFault.TOO_BRIGHT: N_("too bright"),
    FrameFault.BLANK: N_("empty"),
    FrameFault.BLURRED: N_("blurred"),
    FrameFault.OBSCURED: N_("obscured"),
    FrameFault.NOT_A_SMEAR: N_("unlike a smear"),
    FrameFault.TOO_SMALL: N_("too small"),
    FrameFault.ALREADY_SEEN: N_("seen before"),
    FrameFault.NOTHING_MORE: N_("the end of its file"),
    FrameFault.UNREADABLE: N_("unreadable"),
    FrameFault.WRONG_SCALE: N_("at another magnification"),
    FrameFault.COLOURS_SWAPPED: N_("with red and blue swapped"),
}
_CHANGES = {
    Change.RENAME: N_("ID changed from %(before)s to %(after)s"),
    Change.VOID: N_("Slide %(before)s voided"),
    Change.UNVOID: N_("Brought back as %(after)s"),
    Change.DISCARD: N_("Discarded, since no picture was read"),
    Change.SPECIMEN: N_("Specimen changed from %(before)s to %(after)s"),
    Change.WITHDRAW: N_("%(frames)s withdrawn"),
    Change.REINSTATE: N_("%(frames)s reinstated"),
    Change.OTHER_BARCODE: N_("Another slide's barcode was read during its scan"),
    Change.OWN_BARCODE: N_("Scan went on after its own barcode was read"),
    Change.RECALIBRATE: N_("Scan went on after its objective was calibrated again"),
}

_SPELT_OUT: dict[str, str] = {
    OTHER_ABNORMAL: N_("Other abnormal"),
    NOT_A_CELL: N_("Not a cell"),
}


def label_text(label: str) -> str:
    """A cell's label or a slide's result. Abbreviations and a bundle's classes stay as they are."""
    if label in _SPELT_OUT:
        return _(_SPELT_OUT[label])
    return short_name(Result(label)) if label in {*Result} else label


def caption(verdict: Verdict, abnormal: Collection[str]) -> str:
    """The models' word on a cell. A flagged one is never called by a normal class."""
    if not verdict.flagged:
        return verdict.label
    return f"▲ {verdict.label if verdict.label in abnormal else _('Uncertain')}"


def causes(slide: Slide) -> list[str]:
    """A sentence for each thing that the machine could not see, or had to doubt."""
    unfinished = [] if slide.finished or slide.complete else [_("The scan has not been finished.")]
    message = ngettext(
        "%(num)d file was not read.", "%(num)d files were not read.", slide.unread_count
    )
    unread = [message % {"num": slide.unread_count}] if slide.unread_count else []
    return unfinished + unread + doubts(slide)


def doubts(slide: Slide) -> list[str]:
    """The causes that lie in the pictures that were read."""
    said = []
    if slide.gaps:
        kinds = ", ".join(f"{count} {_(FAULTS[fault])}" for fault, count in slide.gaps.items())
        message = ngettext(
            "%(num)d gap, not screened as it should be: %(kinds)s.",
            "%(num)d gaps, not screened as they should be: %(kinds)s.",
            slide.gap_count,
        )
        said.append(message % {"num": slide.gap_count, "kinds": kinds})
    if (count := slide.swapped_count) and slide.oddity is not Oddity.COLOURS_SWAPPED:
        message = ngettext(
            "%(num)d field has red and blue swapped, which hides abnormal cells.",
            "%(num)d fields have red and blue swapped, which hides abnormal cells.",
            count,
        )
        said.append(message % {"num": count})
    return [*said, _(slide.unfamiliar_reason)] if slide.unfamiliar_reason else said


def correction_text(correction: Correction) -> str:
    names = {"before": correction.before, "after": correction.after}
    if correction.change is Change.SPECIMEN:
        names = {key: _(SPECIMENS[Specimen(name)]) for key, name in names.items()}
    count = len(correction.frames)
    names["frames"] = ngettext("%(num)d frame", "%(num)d frames", count) % {"num": count}
    what = _(_CHANGES[correction.change]) % names
    when = ", ".join(filter(None, [correction.by, correction.at[:10]]))
    return (
        f"{what} ({when}): {correction.reason.rstrip('.')}."
        if correction.reason
        else f"{what} ({when})."
    )


def reason_text(reason: str | None) -> str:
    """A frame's `reason`, which is stored in English."""
    return stored_reasons.translated(reason or "")
