"""A signature, and which of a slide's signatures stands."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from edge.rules.bethesda import Statement
from edge.rules.corrections import History
from edge.rules.entries import check_time, check_uid
from edge.rules.marks import CellKey


class State(StrEnum):
    UNSIGNED = "unsigned"
    SIGNED = "signed"
    AMENDED = "amended"
    OUTDATED = "outdated"
    """More of the slide was screened after it was signed, or what was signed was corrected."""
    DISPUTED = "disputed"
    """Two stores signed it differently, neither knowing of the other."""
    CONTESTED = "contested"
    """A cell has a mark that is graver than the result, and that the signer never saw."""
    DISAGREED = "second-read-disagrees"
    """A second reader gave another result, and no signer has yet seen that."""
    VOIDED = "voided"

    @property
    def final(self) -> bool:
        return self in (State.SIGNED, State.AMENDED)

    @property
    def in_doubt(self) -> bool:
        """People differ on a result that may have been reported."""
        return self in (State.DISPUTED, State.CONTESTED, State.DISAGREED)


@dataclass(frozen=True)
class Evidence:
    """The slide as it stood when it was signed. `digest` covers the cells of those fields.

    `corrections` has the uids of all those that it had then. `little_seen` says that too little
    of the smear was examined, or shown to the signer, for NILM without the glass.
    `abnormal_marks` has the uid of each that was ever made, unless release 0.2.0 signed it.
    `second_reads` has the uids of those that the signer had before them, and `diagnosis_known`
    says that they had a known diagnosis too.
    """

    field_count: int
    needs_glass: bool
    digest: str
    corrections: tuple[str, ...] = ()
    gap_count: int = 0
    little_seen: bool = False
    abnormal_marks: tuple[str, ...] | None = None
    second_reads: tuple[str, ...] = ()
    diagnosis_known: bool = False


@dataclass(frozen=True)
class CellLabel:
    cell: CellKey
    label: str


@dataclass(frozen=True)
class Signoff:
    """Never changed once stored. An amendment is another, which names those that it `amends`.

    It was signed `elsewhere` than in the store that scanned the slide, where that was recorded.
    """

    uid: str
    amends: tuple[str, ...]
    reviewer: str
    signed_at: str
    clock_trusted: bool
    statement: Statement
    evidence: Evidence
    labels: tuple[CellLabel, ...]
    laboratory: str = ""
    elsewhere: bool | None = None

    def __post_init__(self) -> None:
        check_time(self.signed_at, "a sign-off")
        check_uid(self.uid, "a sign-off")


@dataclass(frozen=True)
class Standing:
    """`history` is oldest first, and `current` is the part of it that nothing amends."""

    state: State
    current: tuple[Signoff, ...]
    history: tuple[Signoff, ...]

    @property
    def final(self) -> Signoff | None:
        """The result that stands. If several signed it apart, it has the words of them all."""
        return joined(self.current) if self.state.final else None

    @property
    def first(self) -> tuple[Signoff, ...]:
        """Those that amend nothing. There are several if stores signed it apart."""
        return tuple(signoff for signoff in self.history if not signoff.amends)

    @property
    def superseded(self) -> tuple[Signoff, ...]:
        """Those that the current ones amend."""
        uids = {uid for signoff in self.current for uid in signoff.amends}
        return tuple(signoff for signoff in self.history if signoff.uid in uids)


def _all_of(texts: Iterable[str], between: str) -> str:
    return between.join(filter(None, dict.fromkeys(texts)))


def joined(signoffs: Sequence[Signoff]) -> Signoff:
    """The last of them, with every one's name, findings, note and recommendation."""
    last, said = signoffs[-1], [signoff.statement for signoff in signoffs]
    origins = {each.glandular_origin for each in said} - {None}
    statement = replace(
        last.statement,
        glass_read=any(each.glass_read for each in said),
        note=_all_of((each.note for each in said), "\n"),
        amendment_reason=_all_of((each.amendment_reason for each in said), " / "),
        recommendation=_all_of((each.recommendation for each in said), " / "),
        findings=tuple(finding for each in said for finding in each.findings),
        glandular_origin=origins.pop() if len(origins) == 1 else None,
    )
    return replace(
        last,
        statement=statement,
        reviewer=_all_of((signoff.reviewer for signoff in signoffs), "; "),
        laboratory=_all_of((signoff.laboratory for signoff in signoffs), "; "),
        clock_trusted=all(signoff.clock_trusted for signoff in signoffs),
    )


def current_of(history: Sequence[Signoff]) -> tuple[Signoff, ...]:
    amended = {uid for signoff in history for uid in signoff.amends}
    return tuple(signoff for signoff in history if signoff.uid not in amended)


def _oldest_first(arrived: Sequence[Signoff]) -> tuple[Signoff, ...]:
    """The same in every store. An amendment follows what it amends, whatever the clocks said."""
    depths: dict[str, int] = {}
    for signoff in arrived:
        depths[signoff.uid] = 1 + max((depths.get(uid, 0) for uid in signoff.amends), default=0)
    return tuple(sorted(arrived, key=lambda each: (depths[each.uid], each.signed_at, each.uid)))


def standing_of(
    arrived: Sequence[Signoff],
    field_count: int,
    contested: Collection[str] = (),
    corrected: History | None = None,
    gap_count: int = 0,
    needs_glass: bool = False,
    disagreed: bool = False,
) -> Standing:
    """No clock decides between signatures: where they disagree, a person must."""
    history = _oldest_first(arrived)
    current, corrected = current_of(history), corrected or History()
    if corrected.voided:
        state = State.VOIDED
    elif not current:
        state = State.UNSIGNED
    elif not all(signoff.statement.same_result(current[0].statement) for signoff in current):
        state = State.DISPUTED
    elif any(signoff.uid in contested for signoff in current):
        state = State.CONTESTED
    elif disagreed:
        state = State.DISAGREED
    elif any(
        seen.field_count != field_count
        or seen.gap_count < gap_count
        or (needs_glass and not seen.needs_glass)
        or not {*corrected.material} <= {*seen.corrections}
        for seen in (signoff.evidence for signoff in current)
    ):
        state = State.OUTDATED
    else:
        state = State.AMENDED if len(history) > len(current) else State.SIGNED
    return Standing(state, current, history)
