"""What a reviewer signs, the rules it must meet, and which of a slide's signatures stands."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from edge.base.clock import TIME_FORMAT
from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.bethesda import Result, Statement, check_consistent
from edge.rules.corrections import History

# What a reviewer may call a cell besides the bundle's classes.
OTHER_ABNORMAL = "other-abnormal"
NOT_A_CELL = "not-a-cell"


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
    laboratory: str = ""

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

    @property
    def superseded(self) -> tuple[Signoff, ...]:
        """Those that the current ones amend."""
        uids = {uid for signoff in self.current for uid in signoff.amends}
        return tuple(signoff for signoff in self.history if signoff.uid in uids)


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
    elif len({(s.statement.adequacy.satisfactory, s.statement.results) for s in current}) > 1:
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
    check_consistent(statement)
    result = statement.result
    if not statement.adequacy.satisfactory and abnormal_cells:
        raise CallError(_("A specimen with any abnormal cell is satisfactory, by Bethesda's rule."))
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
