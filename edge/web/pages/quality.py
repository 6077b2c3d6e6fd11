"""The laboratory's quality, month by month and against known diagnoses."""

import io
from pathlib import Path
from typing import Any

from flask import (
    Blueprint,
    flash,
    redirect,
    render_template,
    request,
    send_file,
    send_from_directory,
    url_for,
)
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.base.mounts import Disk, stick_name
from edge.rules.diagnoses import Basis
from edge.rules.drawing import DEFAULT_PERCENT
from edge.transfer.drives import DriveState, can_find_drives, plugged_in
from edge.transfer.templating import TEMPLATES
from edge.upkeep.quality.files import MEDIA_TYPES, Figures, sheet_of
from edge.web.consent import consent
from edge.web.context import settings, station
from edge.web.forms import number, refused
from edge.web.plain_words import plain

pages = Blueprint("quality", __name__)


def _figures() -> Figures:
    if request.endpoint == "quality.show":
        return station().quality.month(request.args.get("month"))
    return station().quality.validation(request.args.get("basis", type=Basis))


def _page(**values: object) -> ResponseReturnValue:
    """Its own address takes the form that exports it."""
    figures = _figures()
    chosen: dict[str, Any] = {name: getattr(figures, name, None) for name in ("month", "basis")}
    address = url_for(str(request.endpoint), **chosen)
    if request.method == "POST":
        return _exported(figures, f"{address}#export" if "look" in request.form else address)
    loss = station().review.loss_warning()
    return render_template(
        "quality.html",
        **values,
        **chosen,
        sheet=sheet_of(figures),
        address=address,
        drives=plugged_in(settings().drive_roots),
        can_find_drives=can_find_drives(settings().drive_roots),
        error=loss and plain(loss),
    )


def _exported(figures: Figures, back: str) -> ResponseReturnValue:
    kind, quality = request.form.get("format", ""), station().quality
    try:
        if drive := request.form.get("drive"):
            disk = _stick(Path(drive))
            saved = quality.export(figures, kind, disk.mount, disk)
            message = _("Saved %(file)s on %(drive)s. You can pull the stick out.")
            flash(message % {"file": saved.name, "drive": disk.mount.name})
        elif "look" not in request.form:
            name = quality.write(figures, kind, file := io.BytesIO())
            response = send_file(io.BytesIO(file.getvalue()), MEDIA_TYPES[kind], True, name)
            response.headers["Cache-Control"] = "no-store"
            return response
    except EdgeError as error:
        flash(plain(str(error)), "error")
    return redirect(back, 303)


def _stick(path: Path) -> Disk:
    """A path that was sent is used only if it is that of a stick that is there and answers."""
    drives = plugged_in(settings().drive_roots)
    if not any(each.path == path and each.state is DriveState.WRITABLE for each in drives):
        message = _("%(disk)s is no longer plugged in. Plug it in and try again.")
        raise CallError(_("Nothing was saved.") + " " + message % {"disk": stick_name(path)})
    return Disk.stick(path)


@pages.route("/quality", methods=["GET", "POST"])
def show() -> ResponseReturnValue:
    return _page(months=station().quality.months())


@pages.route("/quality/validation", methods=["GET", "POST"])
def validation() -> ResponseReturnValue:
    return _page()


@pages.get("/quality/sheet.css")
def style() -> ResponseReturnValue:
    """The same that an exported file has within it."""
    return send_from_directory(TEMPLATES, "quality.css")


@pages.route("/quality/second-reads", methods=["GET", "POST"])
def share() -> ResponseReturnValue:
    reading = station().second_reading
    values = {
        "reading": reading,
        "usual": DEFAULT_PERCENT,
        "due": len(reading.due()),
        "people": station().people.everyone(),
    }
    if request.method == "GET":
        return render_template("quality_share.html", **values)
    try:
        consent()
        reading.choose_percent(int(p) if (p := number("percent")).is_integer() else -1)
    except CallError as error:
        return refused("quality_share.html", error, **values)
    flash(_("Saved."))
    return redirect(url_for(".share"), 303)
