"""Reviewing a slide: its gallery, each cell in its field, and every field."""

from flask import Blueprint, g, redirect, render_template, request, send_from_directory, url_for
from flask.typing import ResponseReturnValue

from edge.transfer.report import GALLERY_LENGTH
from edge.transfer.templating import TEMPLATES
from edge.web.context import page_number, station

pages = Blueprint("review", __name__)

FIELDS_ON_A_PAGE = 24
SET_ASIDE_SHOWN = 50


def slide_values(slide_id: int) -> dict[str, object]:
    """What the heading of each of a slide's pages shows."""
    return {
        "summary": station().review.summary(slide_id),
        "marks": station().review.marks(slide_id),
    }


def _place(order: list[int], one: int) -> int | None:
    """Counted from 1. What no longer counts has none."""
    return order.index(one) + 1 if one in order else None


def _neighbours(order: list[int], one: int, page_length: int) -> dict[str, int | None]:
    if not (place := _place(order, one)):
        return {"page": 0, "before": None, "after": None}
    return {
        "page": (place - 1) // page_length,
        "before": order[place - 2] if place > 1 else None,
        "after": order[place] if place < len(order) else None,
    }


@pages.get("/slides/<row:slide_id>")
def cells(slide_id: int) -> str:
    page, only_marked = page_number(), "marked" in request.args
    start, end = page * GALLERY_LENGTH, (page + 1) * GALLERY_LENGTH
    with station().snapshot():
        ranking = station().review.ranking(slide_id)
        marks = station().review.marks(slide_id)
        ranks = {c: at for at, c in enumerate(ranking, 1) if c in marks or not only_marked}
        return render_template(
            "gallery.html",
            **slide_values(slide_id),
            cells=station().review.cells(list(ranks)[start:end]),
            ranks=ranks,
            page=page,
            more=len(ranks) > end,
            only_marked=only_marked,
            sharing=station().review.sharing_pictures(slide_id),
        )


@pages.get("/cells/<row:cell_id>")
def cell(cell_id: int) -> str:
    with station().snapshot():
        (found,) = station().review.cells([cell_id])
        ranking = station().review.ranking(found.slide_id)
        its_field = station().review.field(found.field_id)
        return render_template(
            "cell.html",
            **slide_values(found.slide_id),
            **_neighbours(ranking, cell_id, GALLERY_LENGTH),
            found=found,
            field=its_field,
            taken=station().review.stored_frame(its_field),
            rank=_place(ranking, cell_id),
            total=len(ranking),
            from_field="from_field" in request.args,
        )


@pages.post("/cells/<row:cell_id>")
def mark(cell_id: int) -> ResponseReturnValue:
    """Then on to the next cell, or after a gallery's last, back to the gallery."""
    label = request.form["label"] or None
    station().review.mark(cell_id, label, g.person.name if g.person else None)
    (found,) = station().review.cells([cell_id])
    if label is None:
        return redirect(url_for(".cell", cell_id=cell_id), 303)
    if "from_field" in request.args:
        return redirect(url_for(".field", field_id=found.field_id), 303)
    ranking = station().review.ranking(found.slide_id)
    page, place = divmod(at := ranking.index(cell_id), GALLERY_LENGTH)
    if place + 1 < GALLERY_LENGTH and at + 1 < len(ranking):
        return redirect(url_for(".cell", cell_id=ranking[at + 1]), 303)
    return redirect(url_for(".cells", slide_id=found.slide_id, page=page or None), 303)


@pages.get("/slides/<row:slide_id>/fields")
def fields(slide_id: int) -> str:
    """Its gaps come first, since only a person can screen those."""
    page, review = page_number(), station().review
    start, end = page * FIELDS_ON_A_PAGE, (page + 1) * FIELDS_ON_A_PAGE
    with station().snapshot():
        gaps, counted = review.gaps_and_fields(slide_id)
        numbered = [*enumerate(gaps, 1), *enumerate(counted, 1)]
        shown = [(place, review.field(field_id)) for place, field_id in numbered[start:end]]
        return render_template(
            "fields.html",
            **slide_values(slide_id),
            tiles=[(place, each, review.stored_frame(each)) for place, each in shown],
            page=page,
            more=len(numbered) > end,
            set_aside=review.frames_set_aside(slide_id, SET_ASIDE_SHOWN),
        )


@pages.get("/fields/<row:field_id>")
def field(field_id: int) -> str:
    """One that no longer counts can be looked at too, and has no place among the others."""
    review = station().review
    with station().snapshot():
        shown = review.field(field_id)
        gaps, counted = review.gaps_and_fields(shown.slide_id)
        kind = gaps if field_id in gaps else counted
        return render_template(
            "field.html",
            **slide_values(shown.slide_id),
            **_neighbours([*gaps, *counted], field_id, FIELDS_ON_A_PAGE),
            field=shown,
            taken=review.stored_frame(shown),
            place=_place(kind, field_id),
            total=len(kind),
        )


@pages.get("/slides/<row:slide_id>/report")
def printable_report(slide_id: int) -> str:
    with station().snapshot():
        shown = station().transfer.cells_on_paper(slide_id)
        return render_template("report.html", **slide_values(slide_id), cells=shown)


@pages.get("/report.css")
def report_style() -> ResponseReturnValue:
    """The same that an exported report has within it."""
    return send_from_directory(TEMPLATES, "report.css")
