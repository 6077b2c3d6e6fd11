"""The Upkeep page: health and space, and backing up, checking, restoring and archiving."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError, NoKeyError
from edge.base.i18n import _
from edge.station import chore_reports
from edge.station.background_chores import Chore, Work
from edge.transfer.backup.listing import Found
from edge.web.consent import consent
from edge.web.context import station
from edge.web.forms import refused
from edge.web.sticks import stick_at, sticks

pages = Blueprint("upkeep", __name__)


@pages.app_template_global()
def key_in_use() -> str | None:
    """Its name."""
    with suppress(NoKeyError):
        return station().keys.ring().require_current().name
    return None


def _values() -> dict[str, object]:
    """While a chore has a stick, that is not looked at."""
    run, keeping = station().chores.latest, station().safekeeping
    if run and run.running:
        return {"run": run}
    drives = sticks()
    found = {drive.path: keeping.found_in(drive.path) for drive in drives if drive.readable}
    return {"run": run, "status": keeping.status(), "drives": drives, "found": found}


@pages.get("/upkeep")
def show() -> str:
    return render_template("upkeep.html", **_values())


@pages.get("/upkeep/chore")
def chore() -> ResponseReturnValue:
    run = station().chores.latest
    return {"running": bool(run and run.running), "share": run.share if run else 0}


@pages.get("/upkeep/health")
def health() -> ResponseReturnValue:
    return {"parts": render_template("health.html", findings=list(station().upkeep.doctor()))}


def _started(kind: Chore, work: Work, subject: object = None) -> ResponseReturnValue:
    station().chores.start(kind, work, subject)
    return redirect(url_for(".show"), 303)


@pages.errorhandler(CallError)
def _back_with(error: CallError) -> ResponseReturnValue:
    if isinstance(error, NoKeyError):
        return redirect(url_for("keys.show"), 303)
    flash(str(error), "error")
    return redirect(url_for(".show"), 303)


def _stick() -> Path:
    return stick_at(Path(request.values["drive"])).path


def _backup() -> Found:
    """Only one that the page has offered."""
    wanted, drive = request.values["backup"], _stick()
    for found in station().safekeeping.found_in(drive):
        if str(found.folder) == wanted:
            return found
    raise CallError(
        _("That is no longer on %(drive)s. Is it the right stick?") % {"drive": drive.name}
    )


@pages.post("/upkeep/backup")
def back_up() -> ResponseReturnValue:
    station().keys.ring().require_current()
    work = partial(chore_reports.back_up, station().safekeeping, drive := _stick())
    return _started(Chore.BACKUP, work, drive)


@pages.post("/upkeep/verify")
def verify() -> ResponseReturnValue:
    folder = _backup().folder if "backup" in request.form else None
    work = partial(chore_reports.verify, station().safekeeping, folder)
    return _started(Chore.VERIFY, work, folder)


@pages.post("/upkeep/stop")
def stop() -> ResponseReturnValue:
    station().chores.stop()
    return redirect(url_for(".show"), 303)


@pages.route("/upkeep/restore", methods=["GET", "POST"])
def restore() -> ResponseReturnValue:
    found, keeping = _backup(), station().safekeeping
    values = {"found": found, "people": station().people.everyone()}
    if request.method == "GET":
        return render_template("restore.html", **values)
    try:
        consent()
        keeping.check_restorable(found.folder)
    except EdgeError as error:
        return refused("restore.html", error, **values)
    own = request.form.get("whose") == "own"
    work = partial(chore_reports.restore, keeping, found.folder, own)
    return _started(Chore.RESTORE, work, found.folder)


@pages.route("/upkeep/archive", methods=["GET", "POST"])
def archive() -> ResponseReturnValue:
    drive, keeping = _stick(), station().safekeeping
    station().keys.ring().require_current()
    values = {
        "drive": drive,
        "status": keeping.status(),
        "found": keeping.found_in(drive),
        "people": station().people.everyone(),
    }
    if request.method == "GET":
        return render_template("archive.html", **values)
    try:
        consent()
    except CallError as error:
        return refused("archive.html", error, **values)
    return _started(Chore.ARCHIVE, partial(chore_reports.archive, keeping, drive), drive)


@pages.route("/upkeep/loss", methods=["GET", "POST"])
def accept_loss() -> ResponseReturnValue:
    people = station().people.everyone()
    if request.method == "GET":
        return render_template("loss.html", people=people)
    try:
        consent()
    except CallError as error:
        return refused("loss.html", error, people=people)
    station().safekeeping.accept_loss()
    return redirect(url_for(".show"), 303)
