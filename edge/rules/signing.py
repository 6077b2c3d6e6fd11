"""The rules that keep a signature from saying more, or less, than what was seen."""

from collections.abc import Collection, Mapping, Sequence

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.bethesda import GLANDULAR, SQUAMOUS, Result, Statement, check_consistent
from edge.rules.marks import CellKey, Mark, grade_of, unreplaced
from edge.rules.signoff import Evidence, Signoff

# A lesion can be a few cells anywhere, so NILM from pictures alone needs nearly all of the smear.
LEAST_SMEAR_PERCENT = 80


class MarkedCellsError(CallError):
    """The result is milder than the marks on these `cells`. It can be signed if `confirmable`."""

    def __init__(self, message: str, cells: Sequence[CellKey], confirmable: bool = False) -> None:
        super().__init__(message)
        self.cells, self.confirmable = tuple(cells), confirmable


def is_milder(statement: Statement, label: str | None, abnormal: Collection[str]) -> bool:
    """Than a cell with this label. A glandular result does not speak for a squamous cell."""
    if not (grade := grade_of(label, abnormal)):
        return False
    lineage = next((each for each in (SQUAMOUS, GLANDULAR) if label in each), tuple(Result))
    return all(result.grade < grade for result in statement.results if result in lineage)


def check_statement(
    statement: Statement,
    evidence: Evidence,
    marks: Mapping[CellKey, str],
    abnormal: Collection[str],
    amending: bool,
    despite_marks: bool = False,
) -> None:
    """Refuse a statement that contradicts itself or the cells, or would reassure on too little."""
    check_consistent(statement)
    graver = [cell for cell, label in marks.items() if is_milder(statement, label, abnormal)]
    graver.sort(key=lambda cell: -grade_of(marks[cell], abnormal))
    if graver and not statement.adequacy.satisfactory:
        message = _("A specimen with any abnormal cell is satisfactory, by Bethesda's rule.")
        raise MarkedCellsError(message, graver)
    if graver and not statement.abnormal:
        message = _("Some cells are marked abnormal: change them, or choose another result.")
        raise MarkedCellsError(message, graver)
    if statement.result is Result.NILM and not statement.glass_read:
        _check_seen_enough(evidence)
    if amending and not statement.amendment_reason:
        raise CallError(_("Give the reason for the amendment."))
    if graver and not despite_marks:
        message = _("The result is milder than the marks on some cells: look at them again.")
        raise MarkedCellsError(message, graver, confirmable=True)


def _check_seen_enough(evidence: Evidence) -> None:
    if evidence.needs_glass:
        raise CallError(
            _(
                "The scan is incomplete, unfamiliar or inadequate, so NILM can only be signed"
                " after reading the glass slide."
            )
        )
    if evidence.little_seen:
        message = _(
            "Without reading the glass slide, NILM needs at least %(least)d%% of the smear"
            " examined, and the top cells and every gap looked at."
        )
        raise CallError(message % {"least": LEAST_SMEAR_PERCENT})


def contesting(signoff: Signoff, marks: Collection[Mark], abnormal: Collection[str]) -> list[Mark]:
    """The marks that are graver than its result, and that its signer never saw.

    One that was put on the signed slide can be taken back, like any slip. One that was made
    without knowing of a signature is a second opinion, which only a signer who has it can settle.
    """
    signed = {each.cell: grade_of(each.label, abnormal) for each in signoff.labels}
    holding, held = {mark.uid for mark in unreplaced(marks)}, signoff.evidence.abnormal_marks
    grade = signoff.statement.result.grade if signoff.statement.result else 0

    def is_second_opinion(mark: Mark) -> bool:
        replacing = (each for each in marks if mark.uid in each.replaces)
        since = {uid for each in replacing for uid in each.signatures} - {*mark.signatures}
        return signoff.uid in since if held is None else bool(since) and mark.uid not in held

    return [
        mark
        for mark in marks
        if grade_of(mark.label, abnormal) > max(grade, signed.get(mark.cell, 0))
        and (mark.uid in holding or is_second_opinion(mark))
    ]


def check_amendment(statement: Statement, amended: Sequence[Signoff]) -> None:
    """A form starts from what was signed, and advice for a healthy woman must not slip through."""
    said = (signoff.statement for signoff in amended)
    advice = {each.recommendation for each in said if each.result is Result.NILM} - {""}
    if statement.abnormal and advice & {*statement.recommendation.split(" / ")}:
        raise CallError(_("The recommendation was written for NILM: change it to suit the result."))
