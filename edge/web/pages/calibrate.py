"""Calibrating an objective, step by step: its name, its scale, then the empty field."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.imaging.calibration import checked_objective
from edge.web.context import db, station
from edge.web.forms import number, refused, scale

pages = Blueprint("calibrate", __name__)

# Stage micrometers are ruled at 10 µm, and coarse ones at 100.
DIVISIONS_UM = (1, 1000)


@pages.get("/calibrate")
def start() -> str:
    rig = station().rig
    return render_template(
        "calibrate.html", step=1, trouble=rig.trouble(), calibrations=rig.calibrations(db())
    )


@pages.route("/calibrate/scale", methods=["GET", "POST"])
def find_scale() -> ResponseReturnValue:
    objective = checked_objective(request.args["objective"])
    if request.method == "GET":
        return render_template("calibrate.html", step=2, objective=objective)
    measured = "division_um" in request.form
    try:
        um_per_px = station().measure_scale(_division_um()) if measured else scale()
    except EdgeError as error:
        return refused("calibrate.html", error, step=2, objective=objective)
    onward = url_for(
        ".empty_field", objective=objective, um_per_px=f"{um_per_px:.5g}", measured=measured or None
    )
    return redirect(onward, 303)


def _division_um() -> float:
    least, most = DIVISIONS_UM
    if not least <= (division_um := number("division_um")) <= most:
        message = _("A division is from %(least)d to %(most)d µm.")
        raise CallError(message % {"least": least, "most": most})
    return division_um


@pages.route("/calibrate/empty-field", methods=["GET", "POST"])
def empty_field() -> ResponseReturnValue:
    objective, um_per_px = checked_objective(request.args["objective"]), scale()
    values = {"step": 3, "objective": objective, "um_per_px": um_per_px}
    if request.method == "GET":
        return render_template("calibrate.html", **values)
    scale_from = "micrometer" if "measured" in request.args else "typed"
    try:
        station().calibrate(db(), objective, um_per_px, scale_from)
    except EdgeError as error:
        return refused("calibrate.html", error, **values)
    flash(_("%(objective)s is calibrated. Leave the lamp as it is now.") % {"objective": objective})
    return redirect(url_for("scan.start"), 303)
