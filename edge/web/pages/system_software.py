"""Updating the software from a kit on a stick, and going back to the release before."""

from collections.abc import Callable

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.station.on_sticks import KIT, chosen_folder, folders_with
from edge.station.root_side import NOT_A_RIG
from edge.station.software import ChangeState, read_kit
from edge.web.consent import consent
from edge.web.context import settings, station
from edge.web.forms import refused

pages = Blueprint("software", __name__, url_prefix="/upkeep/software")


@pages.get("")
def show() -> str:
    system = station().system
    is_rig = system.root_side.is_present
    return render_template(
        "system_software.html",
        is_rig=is_rig,
        is_read_only=system.root_side.is_read_only,
        software=system.software,
        change=system.software.last_change(),
        found=folders_with(KIT, settings().drive_roots) if is_rig else [],
    )


@pages.get("/state")
def state() -> ResponseReturnValue:
    change = station().system.software.last_change()
    return {"waiting": bool(change and change.state is ChangeState.RUNNING)}


@pages.route("/install", methods=["GET", "POST"])
def install() -> ResponseReturnValue:
    found = chosen_folder(KIT, settings().drive_roots, request.args["folder"])
    software = station().system.software
    return _confirmed(
        lambda: software.update(found.folder, request.form["identity"]),
        kit=read_kit(found.folder),
        where=found.where,
    )


@pages.route("/back", methods=["GET", "POST"])
def back() -> ResponseReturnValue:
    to, software = request.args["to"], station().system.software
    if to != software.previous:
        return redirect(url_for(".show"), 303)
    return _confirmed(lambda: software.roll_back(to), release=to)


def _confirmed(begin: Callable[[], None], **values: object) -> ResponseReturnValue:
    system = station().system
    if not system.root_side.is_present:
        raise CallError(_(NOT_A_RIG))
    values |= {"current": system.software.current, "people": station().people.everyone()}
    if request.method == "GET":
        wait = system.reason_to_wait()
        return render_template("system_software_change.html", wait=wait, **values)
    try:
        consent()
        begin()
    except CallError as error:
        return refused("system_software_change.html", error, **values)
    return redirect(url_for(".show"), 303)
