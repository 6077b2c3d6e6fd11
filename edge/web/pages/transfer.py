"""Exporting, and taking in parcels: through the browser, or on a USB stick in the rig."""

import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

from flask import Blueprint, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.base.mounts import Disk, stick_name
from edge.store.worklist import Shelf
from edge.transfer.drives import Drive, DriveState, can_find_drives, plugged_in
from edge.transfer.files import add_file
from edge.transfer.formats import FORMATS
from edge.transfer.parcel_file import take_in_from
from edge.web.context import settings, station, whole_number
from edge.web.forms import refused

pages = Blueprint("transfer", __name__)


def _named() -> list[int]:
    return list(dict.fromkeys(map(whole_number, request.args.getlist("slide"))))


def _choices() -> dict[str, str]:
    """The export form's, as it was sent or as the address carries them."""
    offered: dict[str, list[str]] = {"format": [*FORMATS], "shelf": [Shelf.AWAITING, Shelf.SIGNED]}
    sent = request.args.to_dict() | request.form.to_dict()
    return {field: sent[field] for field in offered if sent.get(field, "") in offered[field]}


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
    if "look" in request.form:
        return redirect(_address(".show"), 303)
    try:
        if (kind := request.form.get("format", "")) not in FORMATS:
            raise CallError(_("Choose a format."))
        if drive := request.form.get("drive"):
            return _onto_drive(kind, drive)
        return _download(kind)
    except EdgeError as error:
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


def _drive(path: Path) -> Drive:
    """A path that was sent is used only if it is that of a stick that is there and answers."""
    drive = next((each for each in plugged_in(settings().drive_roots) if each.path == path), None)
    if drive is None:
        message = _("%(disk)s is no longer plugged in. Plug it in and try again.")
    elif drive.state in (DriveState.UNREADABLE, DriveState.NOT_ANSWERING):
        message = _("%(disk)s cannot be read. Plug it in again, or use another.")
    else:
        return drive
    raise CallError(message % {"disk": stick_name(path)})


def _onto_drive(kind: str, sent: str) -> ResponseReturnValue:
    (slides, shelf), ending = _chosen(), FORMATS[kind].ending
    try:
        disk = Disk.stick(_drive(Path(sent)).path)
    except CallError as error:
        raise CallError(f"{_('Nothing was saved.')} {error}") from error

    def write(file: IO[bytes]) -> str:
        return station().transfer.write(kind, file, slides, shelf).removesuffix(ending)

    path = add_file(disk.mount, ending, write, disk)
    message = _("Saved %(file)s on %(drive)s. You can pull the stick out.")
    flash(message % {"file": path.name, "drive": disk.mount.name})
    return redirect(_address(".show"), 303)


def _offered(path: Path) -> Disk:
    try:
        drive = _drive(path.parent)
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
        receipts, failure = take_in_from(path, _offered(path), station().transfer.take_in)
    except EdgeError as error:
        return refused("transfer.html", error, **_values())
    values = {"receipts": receipts, "parcel": path}
    if failure:
        return refused("received.html", failure, **values)
    return render_template("received.html", **values)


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
