"""Calibrating a phone, from its photo or video of a stage micrometer."""

from contextlib import closing

from flask import Blueprint, flash, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.i18n import _
from edge.imaging.folders import PICTURE_SUFFIXES
from edge.imaging.formats.videos import VIDEO_SUFFIXES
from edge.scanning.uploads import file_name, spooled_name
from edge.store.spool import Arrivals
from edge.web.context import settings, station
from edge.web.forms import number, sent_file

pages = Blueprint("phones", __name__)


@pages.get("/calibrate/phone")
def show() -> str:
    calibrating = station().calibrating
    return render_template(
        "phone.html",
        phones=calibrating.phones(),
        former=[each for each in calibrating.former().values() if each.is_phone],
        suffixes=sorted(PICTURE_SUFFIXES | VIDEO_SUFFIXES),
    )


@pages.post("/calibrate/phone")
def calibrate() -> ResponseReturnValue:
    name, again = file_name(request.args["file"]), "again" in request.args
    with closing(Arrivals(settings().data_folder)) as arrivals:
        path = arrivals.add(spooled_name(name), *sent_file())
        made = station().calibrating.calibrate_phone(
            request.args["phone"], path, number("division_um"), again, name
        )
    message = _(
        "%(phone)s is calibrated, at %(scale).3g µm per pixel. Leave its zoom as it is now."
    )
    flash(message % {"phone": made.objective, "scale": made.um_per_px})
    return {"next": url_for(".show")}
