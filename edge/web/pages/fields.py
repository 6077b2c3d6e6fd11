"""A slide's gaps and fields."""

from flask import Blueprint, render_template

from edge.rules.marks import Spot
from edge.station.gallery import GAPS_ON_A_SCREEN
from edge.web.context import page_number, station
from edge.web.pages.review import came_from_map, slide_values
from edge.web.steps import neighbours, page_holding, place_in

pages = Blueprint("fields", __name__)

FIELDS_ON_A_PAGE = GAPS_ON_A_SCREEN
SET_ASIDE_SHOWN = 50


@pages.get("/slides/<row:slide_id>/fields")
def every(slide_id: int) -> str:
    """Its gaps come first, since only a person can screen those."""
    page, review = page_number(), station().review
    start, end = page * FIELDS_ON_A_PAGE, (page + 1) * FIELDS_ON_A_PAGE
    with station().snapshot():
        gaps, counted = review.gaps_and_fields(slide_id)
        numbered = [*enumerate(gaps, 1), *enumerate(counted, 1)]
        shown = {field_id: place for place, field_id in numbered[start:end]}
        screens = review.gallery(slide_id).screens() if gaps else []
        return render_template(
            "fields.html",
            **slide_values(slide_id),
            tiles=[
                (shown[each.id], review.field(each.id), each)
                for each in review.frames_numbered(slide_id, shown)
            ],
            token=next((screen.token for screen in screens if screen.gap_page == page), None),
            page=page,
            more=len(numbered) > end,
            set_aside=review.frames_set_aside(slide_id, SET_ASIDE_SHOWN),
        )


@pages.get("/fields/<row:field_id>")
def one(field_id: int) -> str:
    """One that no longer counts can be looked at too, and has no place among the others."""
    review = station().review
    with station().snapshot():
        shown = review.field(field_id)
        gaps, counted = review.gaps_and_fields(shown.slide_id)
        kind, order = gaps if field_id in gaps else counted, [*gaps, *counted]
        values = slide_values(shown.slide_id)
        spots = (c for c in values["marks"] if isinstance(c, Spot) and c.frame == field_id)
        return render_template(
            "field.html",
            **values,
            **neighbours(order, field_id),
            page=page_holding(order, field_id, FIELDS_ON_A_PAGE),
            field=shown,
            from_map=came_from_map(),
            missed=review.cells(spots),
            taken=review.stored_frame(shown),
            place=place_in(kind, field_id),
            total=len(kind),
        )
