"""The stitched slide: its page, what is drawn over it, and its tiles."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

from flask import (
    Blueprint,
    Response,
    abort,
    redirect,
    render_template,
    send_from_directory,
    url_for,
)
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import Conflict
from xstatic.pkg import leaflet

from edge.base.i18n import _
from edge.imaging.map_tiles import COARSEST_ZOOM, FINEST_ZOOM, TILE_PX, TileKey
from edge.rules.marks import CellKey
from edge.rules.wording import SUSPICIONS, label_text
from edge.station.slide_maps import MapOutdatedError, StitchedSlide
from edge.web.blind import marks_shown
from edge.web.cell_lists import FIELD, CellList
from edge.web.context import station
from edge.web.forms import number
from edge.web.pages.review import FROM_MAP

pages = Blueprint("slide_map", __name__)

# Of the server's eight threads, so many may be at work on maps or waiting to be.
MOST_THREADS = 3
_threads = threading.BoundedSemaphore(MOST_THREADS)
_MAP = "/slides/<row:slide_id>/map"


@contextmanager
def _thread() -> Iterator[None]:
    """A request that is turned away costs nothing, and the page sends it again."""
    if not _threads.acquire(blocking=False):
        abort(Response(status=503, headers={"Retry-After": "1"}))
    try:
        yield
    finally:
        _threads.release()


def _as_shown(slide_id: int, version: str) -> StitchedSlide:
    try:
        return station().review.maps.as_shown(slide_id, version)
    except MapOutdatedError as error:
        raise Conflict(str(error)) from error


def _xy(place: complex) -> list[float]:
    return [round(place.real, 1), round(place.imag, 1)]


def _named(cell: CellKey) -> str:
    """As in the address of its page."""
    return url_for("review.cell", cell_id=cell).rpartition("/")[2]


@pages.get("/leaflet/<any('leaflet.js', 'leaflet.css'):name>")
def library(name: str) -> Response:
    response = send_from_directory(leaflet.BASE_DIR, name)
    response.mimetype = "text/css" if name.endswith(".css") else "text/javascript"
    return response


@pages.get(_MAP)
@pages.get("/cells/<cell:cell_id>/map")
@pages.get("/fields/<row:field_id>/map")
def show(slide_id: int = 0, cell_id: CellKey | None = None, field_id: int | None = None) -> str:
    """Of a whole slide, or at one cell or field, to which it leads back."""
    review, target = station().review, dict[str, Any](slide_id=slide_id)
    back = _("Cells"), url_for("review.cells", slide_id=slide_id)
    with station().snapshot():
        if cell_id is not None:
            (found,) = review.cells([cell_id])
            slide_id, target = found.slide_id, {"cell_id": cell_id}
            back = _("Cell"), CellList.of_request().url("review.cell", cell_id=cell_id)
        elif field_id is not None:
            slide_id, target = review.field(field_id).slide_id, {"field_id": field_id}
            back = _("Field"), url_for("fields.one", field_id=field_id)
        stored = review.stored(slide_id)
    return render_template(
        "map.html",
        stored=stored,
        back=back,
        contents=url_for(".contents", **target),
        from_map={"show": FIELD, **FROM_MAP},
        kinds={kind: _(name) for kind, name in SUSPICIONS.items()},
        tile_px=TILE_PX,
        zooms=(COARSEST_ZOOM, FINEST_ZOOM),
    )


@pages.get(f"{_MAP}.json")
@pages.get("/cells/<cell:cell_id>/map.json")
@pages.get("/fields/<row:field_id>/map.json")
def contents(
    slide_id: int = 0, cell_id: CellKey | None = None, field_id: int | None = None
) -> ResponseReturnValue:
    review = station().review
    with _thread(), station().snapshot():
        found = None if cell_id is None else review.cells([cell_id])[0]
        if owner := found or (None if field_id is None else review.field(field_id)):
            slide_id = owner.slide_id
        shown, target = review.maps.latest(slide_id), dict[str, Any]()
        if found and (at := shown.place_of(found.field_id, found.cell.x, found.cell.y)) is not None:
            target = {"cell": [_named(found.id), *_xy(at)]}
        elif field_id in shown.pieces:
            target = {"field": [*map(_xy, shown.pieces[field_id].corners)]}
        marks, marks_left_off = _marks(slide_id, shown)
    return {
        "address": url_for(".state", slide_id=slide_id, version=shown.version),
        "parts": [[round(edge, 1) for edge in astuple(box)] for box in shown.parts],
        "gaps": [[*map(_xy, gap.corners)] for gap in shown.gaps],
        "flags": [[str(flag.cell_id), *_xy(flag.at), flag.suspicion] for flag in shown.flags],
        "marks": marks,
        "target": target,
        "notes": [*_notes(shown, marks_left_off, bool(owner) and not target)],
    }


def _marks(slide_id: int, shown: StitchedSlide) -> tuple[list[list[object]], int]:
    """Those on the map, the gravest first, and how many are not."""
    review = station().review
    stored, marks = review.stored(slide_id), marks_shown(slide_id)
    placed: list[list[object]] = []
    for found in review.cells(sorted(marks, key=lambda cell: -stored.grade_of(marks[cell]))):
        if (at := shown.place_of(found.field_id, found.cell.x, found.cell.y)) is not None:
            label = marks[found.id]
            placed.append(
                [_named(found.id), *_xy(at), label_text(label), stored.is_abnormal(label)]
            )
    return placed, len(marks) - len(placed)


def _notes(shown: StitchedSlide, marks_left_off: int, target_left_off: bool) -> Iterator[str]:
    if target_left_off:
        yield _(
            "That frame is not on the map: it was withdrawn or covered, or its place is unknown."
        )
    if len(shown.parts) > 1:
        message = _("%(count)d parts that are not joined: their places on the glass are unknown.")
        yield message % {"count": len(shown.parts)}
    counts = {"gaps": shown.gaps_left_off, "flags": shown.flags_left_off, "marks": marks_left_off}
    if counts["flags"] or counts["marks"]:
        yield _("Not on the map: gaps %(gaps)d, flags %(flags)d, marks %(marks)d.") % counts
    elif counts["gaps"]:
        yield _("Gaps that are not on the map: %(gaps)d. See them under Fields.") % counts


@pages.get(f"{_MAP}/<version>")
def state(slide_id: int, version: str) -> ResponseReturnValue:
    """The page asks now and then. A 409 tells it to take the map off the screen."""
    return {"latest": station().review.maps.is_latest(slide_id, _as_shown(slide_id, version))}


@pages.get(f"{_MAP}/<version>/<step:zoom>/<step:column>/<step:row>.jpg")
def tile(slide_id: int, version: str, zoom: int, column: int, row: int) -> Response:
    if not COARSEST_ZOOM <= zoom <= FINEST_ZOOM:
        abort(404)
    with _thread():
        maps, shown = station().review.maps, _as_shown(slide_id, version)
        drawn = maps.tile(shown, TileKey(zoom, column, row))
    said = {"X-Draft": drawn.draft, "X-Damaged": maps.has_damage(shown)}
    headers = {name: "1" for name, holds in said.items() if holds}
    return Response(drawn.jpeg, mimetype="image/jpeg", headers=headers)


@pages.get(f"{_MAP}/<version>/at")
def tapped(slide_id: int, version: str) -> ResponseReturnValue:
    """The field or gap that is drawn at a place. Where there is none, the page stays as it is."""
    piece = _as_shown(slide_id, version).mosaic.piece_at(complex(number("x"), number("y")))
    if piece is None:
        return Response(status=204)
    return redirect(url_for("fields.one", field_id=piece.key, **FROM_MAP), 303)
