"""The report that prints, and the name that heads it."""

from flask import Blueprint, flash, redirect, render_template, request, send_from_directory, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store.laboratory import MAX_NAME_LENGTH
from edge.transfer.templating import TEMPLATES
from edge.web.context import station
from edge.web.forms import refused
from edge.web.pages.review import slide_values

pages = Blueprint("report", __name__)


@pages.get("/slides/<row:slide_id>/report")
def show(slide_id: int) -> str:
    with station().snapshot():
        report = station().transfer.report_on_paper(slide_id)
        return render_template("report.html", **slide_values(slide_id), report=report)


@pages.get("/report.css")
def style() -> ResponseReturnValue:
    """The same that an exported report has within it."""
    return send_from_directory(TEMPLATES, "report.css")


@pages.route("/slides/<row:slide_id>/report/laboratory", methods=["GET", "POST"])
def laboratory(slide_id: int) -> ResponseReturnValue:
    back = url_for(".show", slide_id=slide_id)
    values = {"name": station().laboratory.name, "most": MAX_NAME_LENGTH, "back": back}
    if request.method == "GET":
        return render_template("laboratory.html", **values)
    try:
        station().laboratory.rename(request.form["name"])
    except CallError as error:
        return refused("laboratory.html", error, **values)
    flash(_("Saved."))
    return redirect(back, 303)
