"""Blind readings of a slide, and the requests for them. None of them is a signature.

They are only ever added. What they come to follows from the set of them, never from their order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from edge.base.names import MAX_NAME_LENGTH
from edge.rules.bethesda import Statement
from edge.rules.corrections import MAX_REASON_LENGTH
from edge.rules.entries import check_time, check_uid
from edge.rules.signoff import CellLabel, Evidence, Signoff, Standing


class Why(StrEnum):
    RANDOM = "random"
    SCORE = "score"
    BY_HAND = "by-hand"


class Stage(StrEnum):
    """How far a signed slide's second read has come."""

    AWAITED = "awaited"
    CALLED_OFF = "called-off"
    AGREES = "agrees"
    DISAGREES = "disagrees"
    SETTLED = "settled"
    AMENDED_SINCE = "amended-since"


def _check(uid: str, at: str, by: str | None, of: str) -> None:
    check_uid(uid, of)
    check_time(at, of)
    if len(by or "") > MAX_NAME_LENGTH:
        raise ValueError(f"the name on {of} is malformed")


@dataclass(frozen=True)
class Draw:
    """A slide is wanted for a second read."""

    uid: str
    at: str
    why: Why
    by: str | None = None

    def __post_init__(self) -> None:
        _check(self.uid, self.at, self.by, "a draw")


@dataclass(frozen=True)
class CallOff:
    """These `draws` need no second read after all."""

    uid: str
    at: str
    by: str
    reason: str
    draws: tuple[str, ...]

    def __post_init__(self) -> None:
        _check(self.uid, self.at, self.by, "a calling off")
        if len(self.reason) > MAX_REASON_LENGTH or not self.reason.isprintable():
            raise ValueError("the reason for calling a second read off is malformed")


@dataclass(frozen=True)
class BlindRead:
    """It answers these `draws`, and was made without seeing the `signatures` that then stood.

    One of a reference slide has neither. Its `labels` are the reader's own, and are no marks.
    """

    uid: str
    at: str
    reader: str
    clock_trusted: bool
    statement: Statement
    evidence: Evidence
    labels: tuple[CellLabel, ...]
    draws: tuple[str, ...]
    signatures: tuple[str, ...]
    laboratory: str = ""

    def __post_init__(self) -> None:
        _check(self.uid, self.at, self.reader, "a second read")

    def agrees_with(self, signoffs: Iterable[Signoff]) -> bool:
        return all(self.statement.same_result(each.statement) for each in signoffs)

    def read_against(self, history: Sequence[Signoff]) -> list[Signoff]:
        return [signoff for signoff in history if signoff.uid in self.signatures]


Entry = TypeVar("Entry", Draw, CallOff, BlindRead)


def oldest_first(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """The same in every store. Nothing is decided by it."""
    return tuple(sorted(entries, key=lambda each: (each.at, each.uid)))


@dataclass(frozen=True)
class Rereading:
    """All that a slide has of them."""

    draws: tuple[Draw, ...] = ()
    call_offs: tuple[CallOff, ...] = ()
    reads: tuple[BlindRead, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.draws or self.call_offs or self.reads)

    @property
    def open_draws(self) -> tuple[str, ...]:
        closed = {uid for read in self.reads for uid in read.draws}
        closed |= {uid for call_off in self.call_offs for uid in call_off.draws}
        return tuple(draw.uid for draw in self.draws if draw.uid not in closed)

    def awaited(self, standing: Standing) -> bool:
        """A slide whose result does not stand has nothing to check, until it stands again."""
        return standing.state.final and bool(self.open_draws)

    def unsettled(self, current: Sequence[Signoff]) -> list[BlindRead]:
        """Those that disagree with these signatures. Only a signer who has one can settle it."""
        known = {uid for signoff in current for uid in signoff.evidence.second_reads}
        return [r for r in self.reads if r.uid not in known and not r.agrees_with(current)]

    def stage(self, standing: Standing) -> Stage | None:
        if not standing.history:
            return None
        if self.unsettled(standing.current):
            return Stage.DISAGREES
        if self.awaited(standing):
            return Stage.AWAITED
        if not (reads := self.second_reads(standing)):
            return Stage.CALLED_OFF if self.call_offs and not self.open_draws else None
        history, current = standing.history, standing.current
        if not all(read.agrees_with(read.read_against(history) or current) for read in reads):
            return Stage.SETTLED
        still = all(read.agrees_with(current) for read in reads)
        return Stage.AGREES if still else Stage.AMENDED_SINCE

    def second_reads(self, standing: Standing) -> tuple[BlindRead, ...]:
        """Without the reads of a reference slide that was signed only after them."""
        seen = {uid for signoff in standing.first for uid in signoff.evidence.second_reads}
        later = (read for read in self.reads if read.signatures or read.uid not in seen)
        return tuple(later) if standing.history else ()
