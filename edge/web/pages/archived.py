"""A slide whose pictures are archived. Plugging its disk in brings them back."""

from functools import partial
from pathlib import Path

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.station import chore_reports
from edge.station.background_chores import Chore, ChoreRun
from edge.web import blind
from edge.web.context import station
from edge.web.forms import refused
from edge.web.pages.review import slide_values
from edge.web.sticks import sticks

pages = Blueprint("archived", __name__)

# These would be pages of broken pictures.
_NEED_PICTURES = {"review", "fields", "slide_map", "glass"}


def _slide_asked_for() -> int | None:
    address, review = request.view_args or {}, station().review
    if "cell_id" in address:
        return review.cells([address["cell_id"]])[0].slide_id
    if "field_id" in address:
        return review.field(address["field_id"]).slide_id
    return address.get("slide_id")


@pages.before_app_request
def _divert() -> ResponseReturnValue | None:
    needs_pictures = request.blueprint in _NEED_PICTURES or request.endpoint == "correct.fields"
    if request.method != "GET" or not needs_pictures:
        return None
    if (slide_id := _slide_asked_for()) and station().safekeeping.is_archived(slide_id):
        return redirect(url_for("archived.show", slide_id=slide_id), 303)
    return None


def _places() -> list[Path]:
    return [drive.path for drive in sticks() if drive.readable]


def _run_for(slide_id: int) -> ChoreRun | None:
    run = station().chores.latest
    return run if run and (run.chore, run.subject) == (Chore.RECALL, slide_id) else None


def _page(slide_id: int, error: CallError | None = None) -> ResponseReturnValue:
    values: dict[str, object] = {"run": _run_for(slide_id)}
    with station().snapshot():
        if blind.is_veiled(slide_id) or blind.reader_of(slide_id):
            template, values["stored"] = "archived_blind.html", station().review.stored(slide_id)
        else:
            template, values["report"] = (
                "archived.html",
                station().transfer.report_in_full(slide_id),
            )
            values |= slide_values(slide_id)
    return refused(template, error, **values) if error else render_template(template, **values)


@pages.get("/slides/<row:slide_id>/archived")
def show(slide_id: int) -> ResponseReturnValue:
    if not station().safekeeping.is_archived(slide_id):
        return redirect(url_for("review.cells", slide_id=slide_id), 303)
    return _page(slide_id)


@pages.get("/slides/<row:slide_id>/archived/disk")
def disk(slide_id: int) -> ResponseReturnValue:
    """Asked every few seconds while the page waits."""
    idle = not station().chores.under_way()
    return {"ready": idle and station().safekeeping.can_recall(slide_id, _places())}


@pages.post("/slides/<row:slide_id>/archived")
def recall(slide_id: int) -> ResponseReturnValue:
    work = partial(chore_reports.recall, station().safekeeping, slide_id, _places())
    try:
        station().chores.start(Chore.RECALL, work, slide_id)
    except CallError as error:
        return _page(slide_id, error)
    return redirect(url_for(".show", slide_id=slide_id), 303)
