"""Exporting, and taking in parcels: through the browser, or on a USB stick in the rig."""

import shutil
import tempfile

from flask import Blueprint, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store.worklist import Shelf
from edge.transfer.drives import plugged_in
from edge.transfer.formats import FORMATS
from edge.web.context import settings, station, whole_number
from edge.web.forms import refused

pages = Blueprint("transfer", __name__)


def _named() -> list[int]:
    return list(dict.fromkeys(map(whole_number, request.args.getlist("slide"))))


def _values() -> dict[str, object]:
    return {
        "formats": FORMATS,
        "named": [station().review.stored(number) for number in _named()],
        "counts": station().review.counts(),
        "drives": plugged_in(settings().drive_roots),
    }


def _chosen() -> tuple[list[int], Shelf | None]:
    """The slides that were named, or else the shelf, where None is all of them."""
    if named := _named():
        return named, None
    shelf, counts = request.form.get("shelf", type=Shelf), station().review.counts()
    if not (counts[shelf] if shelf else sum(counts.values())):
        raise CallError(_("There are no such slides to export."))
    return [], shelf


@pages.get("/transfer")
def show() -> str:
    return render_template("transfer.html", **_values())


@pages.post("/transfer")
def send() -> ResponseReturnValue:
    try:
        if (kind := request.form.get("format", "")) not in FORMATS:
            raise CallError(_("Choose a format."))
        if drive := request.form.get("drive"):
            return _onto_drive(kind, drive)
        return _download(kind)
    except CallError as error:
        return refused("transfer.html", error, **_values())


def _download(kind: str) -> ResponseReturnValue:
    """Written out before any of it is sent, so that a failure cannot pass for a short file."""
    slides, shelf = _chosen()
    file = tempfile.TemporaryFile(dir=settings().spool)  # noqa: SIM115 - the response closes it
    try:
        name = station().transfer.write(kind, file, slides, shelf)
    except BaseException:
        file.close()
        raise
    length = file.tell()
    file.seek(0)
    response = send_file(file, FORMATS[kind].media_type, True, name)
    response.content_length = length
    response.headers["Cache-Control"] = "no-store"
    return response


def _onto_drive(kind: str, drive: str) -> ResponseReturnValue:
    if drive not in [str(found.path) for found in plugged_in(settings().drive_roots)]:
        raise CallError(_("That USB stick is no longer plugged in."))
    path = station().transfer.export(kind, drive, *_chosen())
    flash(_("Saved %(file)s on %(drive)s.") % {"file": path.name, "drive": path.parent.name})
    return redirect(url_for(".show"), 303)


@pages.post("/transfer/from-drive")
def from_drive() -> ResponseReturnValue:
    offered = [str(path) for drive in plugged_in(settings().drive_roots) for path in drive.parcels]
    if request.form["parcel"] not in offered:
        raise CallError(_("That USB stick is no longer plugged in."))
    with open(request.form["parcel"], "rb") as file:
        return render_template("received.html", receipts=station().transfer.take_in(file))


@pages.get("/transfer/upload")
def room_for_upload() -> ResponseReturnValue:
    """Asked first, since waitress writes a whole request to the disk before a page can refuse it.

    `upload` then makes a second copy.
    """
    station().transfer.check_room_for_upload(whole_number(request.args["size"]), copies=2)
    return {}


@pages.post("/transfer/upload")
def upload() -> ResponseReturnValue:
    request.max_content_length = settings().max_upload_mb * 1_000_000
    body = request.stream  # One that is too large is refused as that.
    station().transfer.check_room_for_upload(request.content_length or 0, copies=1)
    with tempfile.TemporaryFile(dir=settings().spool) as file:
        shutil.copyfileobj(body, file)
        return {
            "parts": render_template("receipts.html", receipts=station().transfer.take_in(file))
        }
