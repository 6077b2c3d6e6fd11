"""Where a slide's scan stands, as the technician's pages tell it."""

from dataclasses import dataclass
from enum import StrEnum

from edge.base.records import Origin
from edge.scanning.live.controls import Hold
from edge.store.records import StoredSlide
from edge.web.context import station
from edge.web.plain_words import plain


class Phase(StrEnum):
    LIVE = "live"
    PAUSED = "paused"
    UNIDENTIFIED = "unidentified"
    OTHER_SLIDE = "other-slide"
    FILES = "files"
    ELSEWHERE = "elsewhere"
    ASIDE = "aside"
    FINISHING = "finishing"
    """Finish has been pressed, and captured fields are still to be screened."""
    DONE = "done"


PHASE_OF_HOLD = {
    None: Phase.LIVE,
    Hold.PAUSED: Phase.PAUSED,
    Hold.UNIDENTIFIED: Phase.UNIDENTIFIED,
    Hold.OTHER_SLIDE: Phase.OTHER_SLIDE,
}


@dataclass(frozen=True)
class Unscreened:
    """So many captured fields wait. A `failure` says why they are not being screened."""

    count: int
    finishing: bool
    failure: str


def unscreened(slide_id: int) -> Unscreened | None:
    scanning = station().scanning
    count, finishing = scanning.waiting(slide_id), scanning.is_finishing(slide_id)
    if not (count or finishing):
        return None
    live = scanning.live(station().review.slide(slide_id).barcode)
    failure = "" if live else scanning.catching_up.failures.get(slide_id, "")
    return Unscreened(count, finishing, plain(failure) if failure else "")


def phase_of(stored: StoredSlide, waiting: Unscreened | None) -> Phase:
    if scan := station().scanning.live(stored.barcode):
        return PHASE_OF_HOLD[scan.sweep.view.hold]
    if not stored.resumable:
        return Phase.DONE
    if stored.slide.origin is Origin.FILES:
        return Phase.FILES
    if waiting and waiting.finishing:
        return Phase.FINISHING
    return Phase.ELSEWHERE if _is_held_elsewhere(stored) else Phase.ASIDE


def was_motorised(barcode: str) -> bool:
    """Whether the rig's latest sweep, running or not, is a motorised one of this slide."""
    scan = station().microscope.last_scan
    return bool(scan and scan.barcode == barcode and scan.sweep.view.motorised)


def _is_held_elsewhere(stored: StoredSlide) -> bool:
    """This program holds a slide too while it catches up, which may begin or end at any time."""
    scanning = station().scanning

    def is_catching_up() -> bool:
        return scanning.catching_up.working_on == stored.id

    return (
        not is_catching_up() and scanning.is_being_scanned(stored.barcode) and not is_catching_up()
    )
