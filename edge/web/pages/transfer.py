"""Exporting, and taking in parcels: through the browser, or on a USB stick in the rig."""

import hashlib
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError, UnsealedError
from edge.base.i18n import _, ngettext
from edge.base.mounts import Disk
from edge.base.periods import Period
from edge.station.transfer import Export
from edge.store.worklist import Shelf
from edge.transfer.drives import can_find_drives
from edge.transfer.files import add_file
from edge.transfer.formats import FORMATS, Part
from edge.transfer.parcel_file import take_in_from
from edge.web.context import settings, station, whole_number
from edge.web.forms import refused
from edge.web.sticks import stick_at, sticks

pages = Blueprint("transfer", __name__)


def _named() -> list[int]:
    return list(dict.fromkeys(map(whole_number, request.args.getlist("slide"))))


def _choices() -> dict[str, str]:
    """The export form's, as it was sent or as the address carries them."""
    offered: dict[str, list[str]] = {"format": [*FORMATS], "shelf": [Shelf.AWAITING, Shelf.SIGNED]}
    sent = request.args.to_dict() | request.form.to_dict()
    days = {field: sent[field][:10] for field in ("since", "until") if sent.get(field)}
    return days | {field: sent[field] for field in offered if sent.get(field, "") in offered[field]}


def _address(endpoint: str) -> str:
    """With the slides and the choices, so that whatever happens they need not be made again."""
    values: dict[str, Any] = {"slide": _named(), **_choices()}
    return url_for(endpoint, **values)


def _values() -> dict[str, object]:
    return {
        "choices": _choices(),
        "address": _address(".show"),
        "export_address": url_for(".send", slide=_named()),
        "take_in_address": _address(".from_drive"),
        "formats": FORMATS,
        "named": [station().review.stored(number) for number in _named()],
        "counts": station().review.counts(),
        "can_find_drives": can_find_drives(settings().drive_roots),
        "drives": sticks(),
    }


def _planned(kind: str) -> Export:
    """Of the slides that were named, or else of the shelf, where None is all of them."""
    shelf = None if _named() else request.form.get("shelf", type=Shelf)
    period = Period.typed(request.form.get("since"), request.form.get("until"))
    export = station().transfer.plan(kind, _named(), shelf, period)
    counts = station().review.counts()
    if not export.parts[0].slide_ids or not (counts[shelf] if shelf else sum(counts.values())):
        raise CallError(_left_out(export) or _("There are no such slides to export."))
    return export


def _left_out(export: Export) -> str:
    message = ngettext(
        "%(num)d slide is left out, because its pictures are archived.",
        "%(num)d slides are left out, because their pictures are archived.",
        export.archived,
    )
    return message % {"num": export.archived} if export.archived else ""


@pages.get("/transfer")
def show() -> str:
    return render_template("transfer.html", **_values())


@pages.post("/transfer")
def send() -> ResponseReturnValue:
    if "look" in request.form:
        return redirect(_address(".show"), 303)
    try:
        if (kind := request.form.get("format", "")) not in FORMATS:
            raise CallError(_("Choose a format."))
        export = _planned(kind)
        if drive := request.form.get("drive"):
            return _onto_drive(export, drive)
        return (
            _in_parts(export) if export.archived or export.parts[1:] else _download(export.parts[0])
        )
    except EdgeError as error:
        return refused("transfer.html", error, **_values())


def _in_parts(export: Export) -> ResponseReturnValue:
    """Parts that were planned at different times could leave a slide out between them."""
    token = hashlib.sha256(ascii([part.slide_ids for part in export.parts]).encode()).hexdigest()
    if request.form.get("plan") == token:
        return _download(export.parts[whole_number(request.form["part"]) % len(export.parts)])
    if "plan" in request.form:
        flash(_("The slides have changed meanwhile: download every part again."), "warning")
    values = {"export": export, "token": token, "left_out": _left_out(export)}
    return render_template("export_parts.html", **_values(), **values)


def _download(part: Part) -> ResponseReturnValue:
    """Written out before any of it is sent, so that a failure cannot pass for a short file."""
    file = tempfile.TemporaryFile(dir=settings().spool)  # noqa: SIM115 - the response closes it
    try:
        name = station().transfer.write_part(part, file) + part.kind.ending
    except BaseException:
        file.close()
        raise
    length = file.tell()
    file.seek(0)
    response = send_file(file, part.kind.media_type, True, name)
    response.content_length = length
    response.headers["Cache-Control"] = "no-store"
    return response


def _onto_drive(export: Export, sent: str) -> ResponseReturnValue:
    try:
        disk = Disk.stick(stick_at(Path(sent)).path)
    except CallError as error:
        raise CallError(_("Nothing was saved.") + f" {error}") from error
    saved = []
    try:
        for part in export.parts:
            write = partial(station().transfer.write_part, part)
            saved.append(add_file(disk.mount, part.kind.ending, write, disk).name)
    except EdgeError as error:
        if not saved:
            raise
        message = _("Only %(files)s could be saved, which is not all. Of the rest: %(why)s")
        raise CallError(message % {"files": ", ".join(saved), "why": error}) from error
    message = _("Saved %(file)s on %(drive)s. You can pull the stick out.")
    flash(message % {"file": ", ".join(saved), "drive": disk.mount.name})
    if export.archived:
        flash(_left_out(export), "warning")
    return redirect(_address(".show"), 303)


def _offered(path: Path) -> Disk:
    try:
        drive = stick_at(path.parent)
    except CallError as error:
        unread = _("%(file)s was not read.") % {"file": path.name}
        raise CallError(f"{unread} {error}") from error
    disk = Disk.stick(drive.path)
    if path not in drive.parcels:
        message = _("%(file)s is no longer on %(disk)s. Is it the right stick?")
        raise CallError(message % {"file": path.name, "disk": disk.name})
    return disk


@pages.get("/transfer/from-drive")
def back_from_drive() -> ResponseReturnValue:
    """For a browser that opens the address of the receipts again."""
    return redirect(_address(".show"), 303)


@pages.post("/transfer/from-drive")
def from_drive() -> ResponseReturnValue:
    path = Path(request.form["parcel"])
    try:
        take_in = partial(station().transfer.take_in, unsealed="unsealed" in request.form)
        receipts = take_in_from(path, _offered(path), take_in)
    except UnsealedError:
        return render_template("transfer.html", **_values(), unsealed=path), 400
    except EdgeError as error:
        return refused("transfer.html", error, **_values())
    return render_template("received.html", receipts=receipts, parcel=path)


@pages.get("/transfer/upload")
def room_for_upload() -> ResponseReturnValue:
    """Asked first, since waitress writes a whole request to the disk before a page can refuse it.

    `upload` then makes a second copy, and opening its seal a third.
    """
    station().transfer.check_room_for_upload(whole_number(request.args["size"]), copies=3)
    return {}


@pages.post("/transfer/upload")
def upload() -> ResponseReturnValue:
    request.max_content_length = settings().max_upload_mb * 1_000_000
    body = request.stream  # One that is too large is refused as that.
    station().transfer.check_room_for_upload(request.content_length or 0, copies=2)
    with tempfile.TemporaryFile(dir=settings().spool) as file:
        shutil.copyfileobj(body, file)
        try:
            receipts = station().transfer.take_in(file, unsealed="unsealed" in request.args)
        except UnsealedError:
            return {"unsealed": True}
    return {"parts": render_template("receipts.html", receipts=receipts)}
