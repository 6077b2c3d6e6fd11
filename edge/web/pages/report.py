"""The report that prints, and the name that heads it."""

from flask import Blueprint, render_template, send_from_directory, url_for
from flask.typing import ResponseReturnValue

from edge.transfer.templating import TEMPLATES
from edge.web.context import station
from edge.web.laboratory_name import name_laboratory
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
    return name_laboratory(url_for(".show", slide_id=slide_id))
