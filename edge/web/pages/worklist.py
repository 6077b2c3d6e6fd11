"""The worklist."""

from flask import Blueprint, abort, render_template, request

from edge.base.i18n import _
from edge.scanning.scan import MAX_SLIDE_ID_LENGTH
from edge.store import worklist
from edge.store.database import snapshot
from edge.store.witness import loss_warning
from edge.store.worklist import Shelf
from edge.web.context import db, page_number, settings

pages = Blueprint("worklist", __name__)


@pages.get("/")
def show() -> str:
    text, number = request.args.get("q", "").strip(), page_number()
    shelf = request.args.get("shelf", Shelf.AWAITING, Shelf)
    if len(text) > MAX_SLIDE_ID_LENGTH or not text.isprintable():
        abort(400, _("No slide ID looks like that."))
    loss = loss_warning(db(), settings().data_folder)
    with snapshot(db()) as store:
        page = (
            worklist.search(store, text, number)
            if text
            else worklist.shelf_page(store, shelf, number)
        )
        counts = worklist.count_shelves(store)
    return render_template(
        "worklist.html", page=page, number=number, text=text, shelf=shelf, counts=counts, error=loss
    )
