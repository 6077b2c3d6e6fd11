"""Calibrating an objective, step by step: its name, its scale, then the empty field."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.imaging.calibration import checked_objective
from edge.station.calibrating import Scale
from edge.web.context import station
from edge.web.forms import number, refused, scale

pages = Blueprint("calibrate", __name__)


@pages.get("/calibrate")
def start() -> str:
    trouble, calibrations = station().microscope.trouble(), station().calibrating.calibrations()
    return render_template("calibrate.html", step=1, trouble=trouble, calibrations=calibrations)


@pages.route("/calibrate/scale", methods=["GET", "POST"])
def find_scale() -> ResponseReturnValue:
    objective = checked_objective(request.args["objective"])
    if request.method == "GET":
        return render_template("calibrate.html", step=2, objective=objective)
    measured = "division_um" in request.form
    try:
        if measured:
            um_per_px = station().calibrating.measure_scale(number("division_um")).um_per_px
        else:
            um_per_px = scale()
    except EdgeError as error:
        return refused("calibrate.html", error, step=2, objective=objective)
    onward = url_for(
        ".empty_field", objective=objective, um_per_px=f"{um_per_px:.5g}", measured=measured or None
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
        calibrating.save(objective, calibrating.take_empty_field(), found)
    except EdgeError as error:
        return refused("calibrate.html", error, **values)
    flash(_("%(objective)s is calibrated. Leave the lamp as it is now.") % {"objective": objective})
    return redirect(url_for("scan.start"), 303)
