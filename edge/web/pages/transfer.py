"""Exporting, and taking in parcels: through the browser, or on a USB stick in the rig."""

import shutil
import tempfile
from pathlib import Path
from typing import IO

from flask import Blueprint, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store import gallery, worklist
from edge.store.checks import slide_numbers
from edge.store.database import snapshot
from edge.store.worklist import Shelf
from edge.transfer.drives import plugged_in
from edge.transfer.formats import FORMATS, export, file_name, without_synthetic
from edge.transfer.receiving import Receipt, receive
from edge.web.context import db, settings, station, whole_number
from edge.web.forms import refused

pages = Blueprint("transfer", __name__)


def _named() -> list[int]:
    return list(dict.fromkeys(map(whole_number, request.args.getlist("slide"))))


def _values() -> dict[str, object]:
    return {
        "formats": FORMATS,
        "named": [gallery.stored_slide(db(), number) for number in _named()],
        "counts": worklist.count_shelves(db()),
        "drives": plugged_in(settings().drive_roots),
    }


def _chosen(kind: str) -> list[int]:
    if named := _named():
        return named
    shelf = request.form.get("shelf", type=Shelf)
    chosen = worklist.slides_on(db(), shelf) if shelf else slide_numbers(db())
    if not chosen:
        raise CallError(_("There are no such slides to export."))
    return without_synthetic(db(), chosen) if kind == "cells" else chosen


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
    chosen, form = _chosen(kind), FORMATS[kind]
    file = tempfile.TemporaryFile(dir=settings().spool)  # noqa: SIM115 - the response closes it
    try:
        with snapshot(db()) as store:
            form.write(store, chosen, file)
    except BaseException:
        file.close()
        raise
    length = file.tell()
    file.seek(0)
    response = send_file(file, form.media_type, True, file_name(db(), form, chosen))
    response.content_length = length
    response.headers["Cache-Control"] = "no-store"
    return response


def _onto_drive(kind: str, drive: str) -> ResponseReturnValue:
    if drive not in [str(found.path) for found in plugged_in(settings().drive_roots)]:
        raise CallError(_("That USB stick is no longer plugged in."))
    path = export(db(), FORMATS[kind], _chosen(kind), Path(drive))
    flash(_("Saved %(file)s on %(drive)s.") % {"file": path.name, "drive": path.parent.name})
    return redirect(url_for(".show"), 303)


def _receive(file: IO[bytes]) -> list[Receipt]:
    """A large slide can hold the store for longer than a scan will wait to store its field."""
    if station().live:
        raise CallError(_("A scan is under way: finish it or put it aside first."))
    return receive(db(), file)


@pages.post("/transfer/from-drive")
def from_drive() -> ResponseReturnValue:
    offered = [str(path) for drive in plugged_in(settings().drive_roots) for path in drive.parcels]
    if request.form["parcel"] not in offered:
        raise CallError(_("That USB stick is no longer plugged in."))
    with open(request.form["parcel"], "rb") as file:
        return render_template("received.html", receipts=_receive(file))


@pages.post("/transfer/upload")
def upload() -> ResponseReturnValue:
    request.max_content_length = settings().max_upload_mb * 1_000_000
    with tempfile.TemporaryFile(dir=settings().spool) as file:
        shutil.copyfileobj(request.stream, file)
        return {"parts": render_template("receipts.html", receipts=_receive(file))}
