"""What a reviewer signs, the rules it must meet, and which of a slide's signatures stands."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from edge.base.clock import TIME_FORMAT
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.corrections import MAX_REASON_LENGTH, History

# What a reviewer may call a cell besides the bundle's classes.
OTHER_ABNORMAL = "other-abnormal"
NOT_A_CELL = "not-a-cell"
# Short enough for the report to stay on one page.
MAX_NOTE_LENGTH = 600
MAX_NOTE_LINES = 8


class Adequacy(StrEnum):
    """The Bethesda System's statements. TZ is the endocervical or transformation zone component."""

    SATISFACTORY = "satisfactory"
    SATISFACTORY_TZ_PRESENT = "satisfactory-tz-present"
    SATISFACTORY_TZ_ABSENT = "satisfactory-tz-absent"
    UNSATISFACTORY_SCANT = "unsatisfactory-scant"
    UNSATISFACTORY_OBSCURED = "unsatisfactory-obscured"
    UNSATISFACTORY_OTHER = "unsatisfactory-other"

    @property
    def satisfactory(self) -> bool:
        return self.startswith("satisfactory")


class Result(StrEnum):
    """The Bethesda System's interpretations, the glandular ones too: a person can see those."""

    NILM = "NILM"
    ASC_US = "ASC-US"
    LSIL = "LSIL"
    ASC_H = "ASC-H"
    HSIL = "HSIL"
    SCC = "SCC"
    AGC = "AGC"
    AGC_NEOPLASTIC = "AGC-FN"
    AIS = "AIS"
    ADENOCARCINOMA = "adenocarcinoma"
    OTHER_MALIGNANT = "other-malignant"


class State(StrEnum):
    UNSIGNED = "unsigned"
    SIGNED = "signed"
    AMENDED = "amended"
    OUTDATED = "outdated"
    """More of the slide was screened after it was signed, or what was signed was corrected."""
    DISPUTED = "disputed"
    """Two stores signed it differently, neither knowing of the other."""
    CONTESTED = "contested"
    """It was signed elsewhere as NILM or unsatisfactory, over a cell marked abnormal here."""
    VOIDED = "voided"

    @property
    def final(self) -> bool:
        return self in (State.SIGNED, State.AMENDED)


@dataclass(frozen=True)
class Statement:
    """The reviewer's own words. An unsatisfactory specimen has no result."""

    adequacy: Adequacy
    result: Result | None
    glass_read: bool = False
    note: str = ""
    amendment_reason: str = ""

    def __post_init__(self) -> None:
        # A program may give plain words, and "NILM" must not slip past the rules for NILM.
        object.__setattr__(self, "adequacy", Adequacy(self.adequacy))
        object.__setattr__(self, "result", None if self.result is None else Result(self.result))

    @property
    def abnormal(self) -> bool:
        return self.result not in (None, Result.NILM)


@dataclass(frozen=True)
class Evidence:
    """The slide as it stood when it was signed. `digest` covers the cells of those fields.

    `corrections` has the uids of all those that it had then.
    """

    field_count: int
    needs_glass: bool
    digest: str
    corrections: tuple[str, ...] = ()
    gap_count: int = 0


@dataclass(frozen=True)
class CellLabel:
    """`cell` counts a slide's cells from 0 in the order found, which is the same in every store."""

    cell: int
    label: str


@dataclass(frozen=True)
class Signoff:
    """Never changed once stored. An amendment is another, which names those that it `amends`."""

    uid: str
    amends: tuple[str, ...]
    reviewer: str
    signed_at: str
    clock_trusted: bool
    statement: Statement
    evidence: Evidence
    labels: tuple[CellLabel, ...]

    def __post_init__(self) -> None:
        if datetime.fromisoformat(self.signed_at).strftime(TIME_FORMAT) != self.signed_at:
            raise ValueError("the time of a sign-off is not in UTC")
        if not re.fullmatch("[0-9a-f]{32}", self.uid):
            raise ValueError("the uid of a sign-off is malformed")


@dataclass(frozen=True)
class Standing:
    """`history` is oldest first, and `current` is the part of it that nothing amends.

    `contested` has the uids of those that found nothing abnormal, unaware of an abnormal mark.
    """

    state: State
    current: tuple[Signoff, ...]
    history: tuple[Signoff, ...]
    contested: frozenset[str] = frozenset()

    @property
    def final(self) -> Signoff | None:
        return self.current[-1] if self.state.final else None


def standing_of(
    history: Sequence[Signoff],
    field_count: int,
    contested: Collection[str] = (),
    corrected: History | None = None,
    gap_count: int = 0,
    needs_glass: bool = False,
) -> Standing:
    """No clock decides between signatures: where they disagree, a person must."""
    amended = {uid for signoff in history for uid in signoff.amends}
    current = tuple(signoff for signoff in history if signoff.uid not in amended)
    corrected = corrected or History()
    if corrected.voided:
        state = State.VOIDED
    elif not current:
        state = State.UNSIGNED
    elif len({(s.statement.adequacy.satisfactory, s.statement.result) for s in current}) > 1:
        state = State.DISPUTED
    elif any(signoff.uid in contested for signoff in current):
        state = State.CONTESTED
    elif any(
        seen.field_count != field_count
        or seen.gap_count < gap_count
        or (needs_glass and not seen.needs_glass)
        or not {*corrected.material} <= {*seen.corrections}
        for seen in (signoff.evidence for signoff in current)
    ):
        state = State.OUTDATED
    else:
        state = State.AMENDED if amended else State.SIGNED
    return Standing(state, current, tuple(history), frozenset(contested))


def check_statement(
    statement: Statement, needs_glass: bool, abnormal_cells: bool, amending: bool
) -> None:
    """Refuse a statement that contradicts itself or the cells, or would reassure on too little."""
    _check_text(statement)
    satisfactory, result = statement.adequacy.satisfactory, statement.result
    if satisfactory and result is None:
        raise CallError(_("Choose a result: a satisfactory specimen needs one."))
    if not satisfactory and result is Result.NILM:
        raise CallError(_("An unsatisfactory specimen cannot be NILM: choose “No result”."))
    if not satisfactory and (result or abnormal_cells):
        raise CallError(_("A specimen with any abnormal cell is satisfactory, by Bethesda's rule."))
    if statement.adequacy is Adequacy.UNSATISFACTORY_OTHER and not statement.note:
        raise CallError(_("Say in the note why the specimen is unsatisfactory."))
    if result is Result.NILM and abnormal_cells:
        raise CallError(_("Some cells are marked abnormal: change them, or choose another result."))
    if result is Result.NILM and needs_glass and not statement.glass_read:
        raise CallError(
            _(
                "The scan is incomplete, unfamiliar or inadequate, so NILM can only be signed"
                " after reading the glass slide."
            )
        )
    if amending and not statement.amendment_reason:
        raise CallError(_("Give the reason for the amendment."))


def _check_text(statement: Statement) -> None:
    note, reason = statement.note, statement.amendment_reason
    if len(note) > MAX_NOTE_LENGTH or note.count("\n") >= MAX_NOTE_LINES:
        limits = {"most": MAX_NOTE_LENGTH, "lines": MAX_NOTE_LINES}
        raise CallError(_("A note is at most %(most)d characters on %(lines)d lines.") % limits)
    if len(reason) > MAX_REASON_LENGTH or "\n" in reason:
        limits = {"most": MAX_REASON_LENGTH}
        raise CallError(_("A reason is one line of at most %(most)d characters.") % limits)
    if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", note + reason):
        raise CallError(_("The text holds control characters: type it again."))
