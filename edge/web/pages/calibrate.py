"""Calibrating an objective, step by step: its name, its scale, then the empty field."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, DamageError, EdgeError
from edge.base.i18n import _
from edge.imaging.calibration import checked_objective
from edge.station.calibrating import Scale, advice_on
from edge.station.cameras import connection_of
from edge.web.context import station
from edge.web.forms import number, refused, scale
from edge.web.plain_words import plain
from edge.web.way_back import back_to_scan

pages = Blueprint("calibrate", __name__)

# Each step's address holds what has been typed so far, and the `slide` that waits to be resumed.
_CARRIED = ("slide", "objective", "again", "division_um", "um_per_px", "measured")


def _step(endpoint: str, **changes: Any) -> str:
    carried: dict[str, Any] = {name: request.args.get(name) for name in _CARRIED}
    return url_for(f".{endpoint}", **carried | changes)


@pages.context_processor
def _addresses() -> dict[str, object]:
    return {"step_url": _step, "whence": back_to_scan}


def _first_values() -> dict[str, object]:
    calibrating = station().calibrating
    try:
        calibrations = calibrating.calibrations()
    except DamageError as error:  # Calibrating again is its remedy, so this page must open.
        calibrations = []
        flash(plain(str(error)), "error")
    cameras = calibrating.cameras
    return {
        "step": 1,
        "cameras": {camera: connection_of(camera) for camera in cameras.attached()},
        "camera_in_use": cameras.in_use(),
        "needs_choosing": cameras.needs_choosing(),
        "misfits": cameras.misfits(calibrations),
        "trouble": station().microscope.trouble(),
        "calibrations": calibrations,
        "former": {name: each for name, each in calibrating.former().items() if not each.is_phone},
    }


@pages.get("/calibrate")
def start() -> str:
    return render_template("calibrate.html", **_first_values())


@pages.route("/calibrate/scale", methods=["GET", "POST"])
def find_scale() -> ResponseReturnValue:
    try:
        objective = checked_objective(request.args["objective"])
    except CallError as error:
        return refused("calibrate.html", error, **_first_values())
    if "again" not in request.args and (taken := station().calibrating.present(objective)):
        return render_template("calibrate.html", taken=taken, **_first_values())
    if request.method == "GET":
        return render_template("calibrate.html", step=2, objective=objective)
    division = request.form.get("division_um")
    try:
        if division is None:
            um_per_px = scale()
        else:
            um_per_px = station().calibrating.measure_scale(number("division_um")).um_per_px
    except EdgeError as error:
        return refused("calibrate.html", error, step=2, objective=objective)
    measured = None if division is None else 1
    onward = _step(
        "empty_field", um_per_px=f"{um_per_px:.5g}", measured=measured, division_um=division
    )
    return redirect(onward, 303)


@pages.route("/calibrate/empty-field", methods=["GET", "POST"])
def empty_field() -> ResponseReturnValue:
    objective, um_per_px = checked_objective(request.args["objective"]), scale()
    values = {"step": 3, "objective": objective, "um_per_px": um_per_px}
    if request.method == "GET":
        return render_template("calibrate.html", **values)
    calibrating, found = station().calibrating, Scale(um_per_px, "measured" in request.args)
    try:
        glass = calibrating.take_empty_field()
        made = calibrating.save(objective, glass, found, "again" in request.args)
    except EdgeError as error:
        return refused("calibrate.html", error, **values)
    flash(_("%(objective)s is calibrated. Leave the lamp as it is now.") % {"objective": objective})
    for advice in advice_on(made):
        flash(advice, "warning")
    if "typed" in session:
        session["typed"] |= {"objective": objective, "source": "rig"}
    return redirect(back_to_scan(), 303)


@pages.post("/calibrate/camera")
def choose_camera() -> ResponseReturnValue:
    try:
        chosen = station().calibrating.cameras.choose(request.form["camera"] or None)
    except EdgeError as error:
        return refused("calibrate.html", error, **_first_values())
    if chosen:
        flash(_("%(camera)s is the microscope's camera.") % {"camera": chosen.name})
    return redirect(_step("start"), 303)


@pages.post("/calibrate/<any(remove, 'bring-back'):action>")
def change(action: str) -> ResponseReturnValue:
    objective, calibrating = request.form["objective"], station().calibrating
    if action == "remove":
        calibrating.remove(objective)
        message = _("%(objective)s is removed. Slides that were scanned with it are unchanged.")
    else:
        calibrating.bring_back(objective)
        message = _("%(objective)s has its earlier calibration again.")
    flash(message % {"objective": objective})
    return redirect(url_for("phones.show") if "phone" in request.args else _step("start"), 303)
