"""Reviewing a slide: its gallery, and each cell in its field."""

from typing import Any, TypedDict

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, DamageError
from edge.base.i18n import _
from edge.rules.gallery import ROW_LENGTH, SCREEN_LENGTH, by_kind
from edge.rules.marks import CellKey, Spot
from edge.rules.signoff import State
from edge.store.records import StoredCell
from edge.transfer.cell_pictures import SURROUNDINGS_UM
from edge.transfer.summary import SlideSummary
from edge.web import blind
from edge.web.cell_lists import FIELD, SIGNING, CellList
from edge.web.context import page_number, station, whole_number
from edge.web.focus_steps import FocusStep, focus_steps
from edge.web.shown import note_shown
from edge.web.steps import neighbours, place_in

pages = Blueprint("review", __name__)

# In the address of a cell or field that was opened from the map, to which it then leads back.
FROM_MAP: dict[str, Any] = {"from": "map"}


class SlideValues(TypedDict):
    """What the heading of each of a slide's pages shows. A `blind` reader sees only their own."""

    summary: SlideSummary
    marks: dict[CellKey, str]
    contesting: dict[CellKey, str]
    blind: str | None


def came_from_map() -> bool:
    return all(request.args.get(name) == value for name, value in FROM_MAP.items())


def slide_values(slide_id: int) -> SlideValues:
    if reader := blind.reader_of(slide_id):
        summary = station().second_reading.blind_summary(slide_id)
    else:
        blind.check_unveiled(slide_id)
        summary = station().review.summary(slide_id)
    contested = summary.standing.state is State.CONTESTED
    return {
        "summary": summary,
        "marks": blind.marks_shown(slide_id),
        "blind": reader,
        "contesting": station().review.contesting(slide_id) if contested else {},
    }


@pages.get("/slides/<row:slide_id>")
def cells(slide_id: int) -> str:
    page, listed, review = page_number(), CellList.of_request(), station().review
    start, end = page * SCREEN_LENGTH, (page + 1) * SCREEN_LENGTH
    with station().snapshot():
        values = slide_values(slide_id)
        gallery, marks = review.gallery(slide_id), values["marks"]
        order, first = listed.cells(gallery, marks), listed == CellList() and not page
        outer = listed.outer
        missed = [cell for cell in marks if isinstance(cell, Spot)] if first else []
        return render_template(
            "gallery.html",
            **values,
            listed=listed,
            gallery=gallery,
            groups=by_kind(listed.tiles(gallery)[start:end]) if listed.cluster is None else {},
            found={each.id: each for each in review.cells(order[start:end])},
            ranks={cell: at for at, cell in enumerate(order[start:end], start + 1)},
            gaps=review.frames_numbered(slide_id, gallery.gaps[:ROW_LENGTH]) if first else [],
            missed=review.cells(missed),
            token=gallery.screens()[0].token if first else None,
            back=outer.page_url(slide_id, outer.cells(gallery, marks), listed.cluster),
            row_length=ROW_LENGTH,
            total=len(order),
            page=page,
            more=len(order) > end,
            sharing=[] if values["blind"] else review.sharing_pictures(slide_id),
        )


@pages.post("/slides/<row:slide_id>/shown")
def was_shown(slide_id: int) -> ResponseReturnValue:
    """Every picture of one of the gallery's screens has been in view."""
    with station().snapshot():
        screens = station().review.gallery(slide_id).screens()
    for screen in screens:
        if screen.token == request.form["token"]:
            note_shown(screen.token)
    return {}


def _way_out(listed: CellList, found: StoredCell, order: list[CellKey]) -> str:
    if came_from_map():
        return url_for("slide_map.show", slide_id=found.slide_id)
    if listed.show == FIELD:
        return url_for("fields.one", field_id=found.field_id)
    if listed.show == SIGNING:
        form = "second_reads.form" if blind.reader_of(found.slide_id) else "sign.form"
        return url_for(form, slide_id=found.slide_id)
    return listed.page_url(found.slide_id, order, found.id)


def _focus(cell_id: CellKey) -> list[FocusStep] | None:
    """None if its planes are damaged, which must not keep the cell from being looked at."""
    try:
        return focus_steps(station().review.focal_planes(cell_id))
    except (DamageError, OSError):
        return None


@pages.get("/cells/<cell:cell_id>")
def cell(cell_id: CellKey) -> str:
    listed, review = CellList.of_request(), station().review
    with station().snapshot():
        (found,) = review.cells([cell_id])
        gallery, field = review.gallery(found.slide_id), review.field(found.field_id)
        values = slide_values(found.slide_id)
        order = listed.cells(gallery, values["marks"])
        tapped = [whole_number(request.args[axis]) for axis in "xy" if axis in request.args]
        return render_template(
            "cell.html",
            **values,
            **neighbours(order, cell_id),
            listed=listed,
            found=found,
            field=field,
            taken=review.stored_frame(field),
            tile=gallery.tile_of(cell_id),
            rank=place_in(order, cell_id),
            total=len(order),
            way_out=_way_out(listed, found, order),
            tapped=Spot(field.id, *tapped) if len(tapped) == 2 else None,
            from_map=came_from_map(),
            focus=_focus(cell_id),
            surroundings_um=SURROUNDINGS_UM,
        )


@pages.post("/cells/<cell:cell_id>")
def mark(cell_id: CellKey) -> ResponseReturnValue:
    """Then on to the next cell, or after the last of a page, back to that page."""
    label, listed, review = request.form["label"] or None, CellList.of_request(), station().review
    with station().snapshot():
        (found,) = review.cells([cell_id])
        values = slide_values(found.slide_id)
        order = listed.cells(review.gallery(found.slide_id), values["marks"])
        stood, reader = values["summary"].standing.final, values["blind"]
    if request.form.get("blind") != reader:
        raise CallError(_("That page was from before a blind read began or ended: open it again."))
    if reader:
        station().second_reading.mark(cell_id, label, reader)
    else:
        review.mark(cell_id, label, g.person.name if g.person else None)
    if stood and review.summary(found.slide_id).standing.state is State.CONTESTED:
        message = _(
            "That mark is graver than the signed result, so the slide is back on the worklist."
            " Amend it, or take the mark back if it was a slip."
        )
        flash(message, "error")
        label = None
    if label is None:
        origin = FROM_MAP if came_from_map() else {}
        return redirect(listed.url(".cell", cell_id=cell_id, **origin), 303)
    rank = place_in(order, cell_id)
    if rank % SCREEN_LENGTH and rank < len(order):
        return redirect(listed.url(".cell", cell_id=order[rank]), 303)
    return redirect(_way_out(listed, found, order), 303)


@pages.get("/fields/<row:field_id>/at")
def tapped(field_id: int) -> ResponseReturnValue:
    """`reach` is the width of a finger, in the field's pixels at the present zoom."""
    x, y, reach = (whole_number(request.args.get(name, "0")) for name in ("x", "y", "reach"))
    if not {"x", "y"} <= request.args.keys():
        abort(400)
    marks = blind.marks_shown(station().review.field(field_id).slide_id)
    cell_id = station().review.cell_at(field_id, x, y, reach, marks)
    point = {} if cell_id == Spot(field_id, x, y) else {"x": x, "y": y}
    return redirect(CellList(FIELD).url(".cell", cell_id=cell_id, **point), 303)
