"""The worklist."""

from flask import Blueprint, abort, render_template, request

from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH
from edge.store.worklist import Shelf
from edge.web.blind import veil
from edge.web.context import page_number, station
from edge.web.plain_words import plain

pages = Blueprint("worklist", __name__)


@pages.get("/")
def show() -> str:
    text, number = request.args.get("q", "").strip(), page_number()
    shelf = request.args.get("shelf", Shelf.AWAITING, Shelf)
    if len(text) > MAX_BARCODE_LENGTH or not text.isprintable():
        abort(400, _("No slide ID looks like that."))
    loss = station().review.loss_warning()
    with station().snapshot():
        page = (
            station().review.search(text, number)
            if text
            else station().review.worklist(shelf, number)
        )
        counts, due = station().review.counts(), len(station().second_reading.due())
    veil()
    return render_template(
        "worklist.html",
        page=page,
        number=number,
        text=text,
        shelf=shelf,
        counts=counts,
        due=due,
        error=loss and plain(loss),
    )
