"""Putting a slide's record right. Corrections are only ever added, and each can be reversed."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH
from edge.base.records import Specimen
from edge.rules.entries import check_time, check_uid

MAX_REASON_LENGTH = 200


class Change(StrEnum):
    RENAME = "rename"
    VOID = "void"
    UNVOID = "unvoid"
    DISCARD = "discard"
    """Its scan ended before any picture was read. It is void, and is listed nowhere."""
    SPECIMEN = "specimen"
    WITHDRAW = "withdraw"
    REINSTATE = "reinstate"
    RECALIBRATE = "recalibrate"
    """Its scan went on with a later calibration of its objective."""
    OTHER_BARCODE = "other-barcode"
    """Another slide's was read while it was being scanned."""
    OWN_BARCODE = "own-barcode"
    """Its own was read after that."""


_NAMING = (Change.RENAME, Change.VOID, Change.UNVOID, Change.DISCARD)
# These alter what a reviewer's result was based on.
_MATERIAL = (Change.SPECIMEN, Change.WITHDRAW, Change.REINSTATE)


@dataclass(frozen=True)
class Correction:
    """`before` and `after` are barcodes, specimens or the times of calibrations.

    `frames` are counted from 0. `step` is one more than that of any correction known when it was
    made, which orders them alike in every store with no clock.
    """

    uid: str
    step: int
    change: Change
    reason: str
    by: str | None
    at: str
    before: str = ""
    after: str = ""
    frames: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        check_time(self.at, "a correction")
        check_uid(self.uid, "a correction")
        if self.change is Change.SPECIMEN:
            Specimen(self.before), Specimen(self.after)
        named = 0 < len(self.after) <= MAX_BARCODE_LENGTH and self.after.isprintable()
        if self.change in _NAMING and not named:
            raise ValueError("the barcode of a correction is malformed")
        if len(self.reason) > MAX_REASON_LENGTH or not self.reason.isprintable():
            raise ValueError("the reason for a correction is malformed")


@dataclass(frozen=True)
class History:
    """A slide's corrections, oldest first, and what they come to."""

    corrections: tuple[Correction, ...] = ()

    def _latest(self, *changes: Change) -> Correction | None:
        return next((c for c in reversed(self.corrections) if c.change in changes), None)

    @property
    def next_step(self) -> int:
        return 1 + max((correction.step for correction in self.corrections), default=0)

    @property
    def barcode(self) -> str | None:
        """The one that it was last given, if any."""
        latest = self._latest(*_NAMING)
        return latest.after if latest else None

    @property
    def given_up(self) -> tuple[str, ...]:
        """The barcodes that it was renamed from, or had when it was voided."""
        return tuple(c.before for c in self.corrections if c.change in (Change.RENAME, Change.VOID))

    @property
    def renames(self) -> tuple[str, ...]:
        """The uids of those that gave it another ID."""
        return tuple(c.uid for c in self.corrections if c.change in _NAMING and c.before != c.after)

    @property
    def needs_own_barcode(self) -> bool:
        """Its fields cannot identify it, since the latest of them may be another slide's."""
        latest = self._latest(Change.OTHER_BARCODE, Change.OWN_BARCODE)
        return latest is not None and latest.change is Change.OTHER_BARCODE

    @property
    def may_be_mixed(self) -> bool:
        latest = self._latest(Change.OTHER_BARCODE, Change.WITHDRAW)
        return latest is not None and latest.change is Change.OTHER_BARCODE

    @property
    def voided(self) -> bool:
        latest = self._latest(Change.VOID, Change.DISCARD, Change.UNVOID)
        return latest is not None and latest.change is not Change.UNVOID

    @property
    def discarded(self) -> bool:
        latest = self._latest(Change.VOID, Change.DISCARD, Change.UNVOID)
        return latest is not None and latest.change is Change.DISCARD

    @property
    def specimen(self) -> Specimen | None:
        latest = self._latest(Change.SPECIMEN)
        return Specimen(latest.after) if latest else None

    @property
    def recalibrated_at(self) -> str | None:
        """When the calibration was made that its scan last went on with, if it has changed."""
        latest = self._latest(Change.RECALIBRATE)
        return latest.after if latest else None

    @property
    def withdrawn(self) -> frozenset[int]:
        frames: set[int] = set()
        for correction in self.corrections:
            if correction.change is Change.WITHDRAW:
                frames |= {*correction.frames}
            elif correction.change is Change.REINSTATE:
                frames -= {*correction.frames}
        return frozenset(frames)

    @property
    def material(self) -> tuple[str, ...]:
        """The uids of those that a signature must have known of, to stand."""
        return tuple(c.uid for c in self.corrections if c.change in _MATERIAL)


def history_of(corrections: Iterable[Correction]) -> History:
    return History(tuple(sorted(corrections, key=lambda c: (c.step, c.uid))))


def checked_reason(reason: str) -> str:
    reason = " ".join(reason.split())
    if not (0 < len(reason) <= MAX_REASON_LENGTH and reason.isprintable()):
        message = _("Give the reason, in one line of at most %(most)d characters.")
        raise CallError(message % {"most": MAX_REASON_LENGTH})
    return reason
