"""Keeping a second read blind, on a screen that several people share.

While a browser is in a blind read, that slide's pages show the reader's own marks and nobody
else's work, and the pages that list results are held back. A slide that awaits a second read
opens on no page that gives its result, until someone asks for that.
"""

from dataclasses import dataclass

from flask import abort, redirect, request, session, url_for
from werkzeug import Response

from edge.rules.marks import CellKey
from edge.web.context import station
from edge.web.shown import forget_shown

# Of the pages with the slide in their address, these give nothing away. Any other is held back.
_SAFE_PARTS = ("review", "fields", "slide_map", "archived")
_SAFE_PAGES = ("second_reads.form", "second_reads.finish", "second_reads.leave")
_LISTING_PARTS = ("worklist", "learning", "transfer", "quality", "upkeep")


@dataclass(frozen=True)
class Reading:
    slide_id: int
    reader: str


def under_way() -> Reading | None:
    return Reading(*session["blind"]) if "blind" in session else None


def reader_of(slide_id: int) -> str | None:
    reading = under_way()
    return reading.reader if reading and reading.slide_id == slide_id else None


def begin(slide_id: int, reader: str) -> None:
    """What the first reader scrolled through at this screen does not count for the second."""
    forget_shown()
    veil()
    session["blind"] = [slide_id, reader]


def end() -> None:
    forget_shown()
    session.pop("blind", None)
    session.pop("aside", None)


def put_aside(slide_id: int) -> None:
    """Going back a page must not then show a reference slide's diagnosis."""
    end()
    session["aside"] = slide_id


def unveil(slide_id: int) -> None:
    """Until this browser is next at the worklist, where the next person starts."""
    session["unveiled"] = slide_id


def veil() -> None:
    if "unveiled" in session:
        del session["unveiled"]


def was_unveiled(slide_id: int) -> bool:
    return session.get("unveiled") == slide_id


def is_veiled(slide_id: int) -> bool:
    if was_unveiled(slide_id):
        return False
    if session.get("aside") == slide_id and station().review.summary(slide_id).reference:
        return True
    return station().second_reading.awaited(slide_id)


def check_unveiled(slide_id: int) -> None:
    if is_veiled(slide_id):
        abort(redirect(url_for("second_reads.start", slide_id=slide_id), 303))


def marks_shown(slide_id: int) -> dict[CellKey, str]:
    if reader := reader_of(slide_id):
        return station().second_reading.marks(slide_id, reader)
    return {} if is_veiled(slide_id) else station().review.marks(slide_id)


def hold_back() -> Response | None:
    """Before every request. A scan in another tab goes on."""
    if request.endpoint == "static" or (reading := under_way()) is None:
        return None
    if (slide_id := (request.view_args or {}).get("slide_id")) is None:
        held = request.method == "GET" and request.blueprint in _LISTING_PARTS
    else:
        safe = request.blueprint in _SAFE_PARTS or request.endpoint in _SAFE_PAGES
        held = slide_id == reading.slide_id and not safe
    return redirect(url_for("second_reads.under_way"), 303) if held else None
