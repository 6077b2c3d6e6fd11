"""Taking a day's folder from a browser, or one slide whose files state their scale."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from edge.base.i18n import _
from edge.base.names import checked_barcode
from edge.base.records import Specimen
from edge.imaging.folders import SUFFIXES
from edge.station.batches import MAX_DEPTH, SentFile
from edge.station.scan_requests import ScanOptions
from edge.store.records import StoredSlide
from edge.web.context import station
from edge.web.forms import choice, scale, sent_file, sent_list
from edge.web.pages.uploads import TRY_AGAIN

pages = Blueprint("batches", __name__)

# Some twenty thousand names.
MAX_LIST_BYTES = 4_000_000
MAX_REASON_LENGTH = 300


def _summary() -> str:
    batches, review = station().scanning.batches, station().review
    results = list(batches.latest.results) if batches.latest else []
    stored: dict[str, StoredSlide] = {
        each.barcode: review.stored(each.barcode)
        for each in results
        if each.slide and review.has(each.barcode)
    }
    return render_template("batch_summary.html", batches=batches, results=results, stored=stored)


@pages.get("/scan/files")
def show() -> str:
    """With a `slide`, whatever is chosen is that one slide."""
    return render_template(
        "batch.html",
        barcode=checked_barcode(request.args["slide"]) if "slide" in request.args else None,
        specimen=request.args.get("specimen") or station().scanning.usual_specimen(),
        phones=station().calibrating.phones(),
        suffixes=sorted(SUFFIXES),
        depth=MAX_DEPTH,
        summary=_summary(),
    )


@pages.get("/scan/files/status")
def status() -> ResponseReturnValue:
    batches = station().scanning.batches
    latest = batches.latest
    if latest and not latest.ended and request.args.get("sending") == str(latest.number):
        batches.hear_from(latest.number)
    return {
        "number": latest and latest.number,
        "done": latest and latest.done,
        "ended": latest is None or latest.ended,
        "screening": batches.screening is not None,
        "underWay": batches.is_under_way,
        "summary": _summary(),
    }


@pages.post("/scan/files")
def begin() -> ResponseReturnValue:
    request.max_content_length = request.max_form_memory_size = MAX_LIST_BYTES
    form = request.form
    options = ScanOptions(specimen=choice(Specimen, "specimen", _("Choose the kind of specimen.")))
    if form.get("phone"):
        options["objective"] = (
            station().calibrating.find(form["phone"], with_camera=False).objective
        )
    elif form.get("um_per_px", "").strip():
        options["um_per_px"] = scale()
    batch = station().scanning.batches.begin(form.getlist("group"), form.get("slide"), **options)
    return {"number": batch.number}


@pages.post("/scan/files/<row:number>/file")
def add(number: int) -> ResponseReturnValue:
    station().scanning.batches.add(number, request.args["path"], *sent_file())
    return {}


@pages.post("/scan/files/<row:number>/<row:group>/screen")
def screen(number: int, group: int) -> ResponseReturnValue:
    files = sent_list(tuple[SentFile, ...], MAX_LIST_BYTES)
    if why := station().scanning.jobs.reason_to_wait():
        return {"error": why}, TRY_AGAIN
    station().scanning.batches.screen(number, group, files)
    return {}


@pages.post("/scan/files/<row:number>/<row:group>/skip")
def skip(number: int, group: int) -> ResponseReturnValue:
    station().scanning.batches.skip(number, group, request.form["why"][:MAX_REASON_LENGTH])
    return {}


@pages.post("/scan/files/stop")
def stop() -> ResponseReturnValue:
    station().scanning.batches.stop()
    return {}
