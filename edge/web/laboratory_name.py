"""The form that names the laboratory, to which set-up and a report both lead."""

from flask import flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store.laboratory import MAX_NAME_LENGTH
from edge.web.context import station
from edge.web.forms import refused


def name_laboratory(back: str) -> ResponseReturnValue:
    values = {"name": station().laboratory.name, "most": MAX_NAME_LENGTH, "back": back}
    if request.method == "GET":
        return render_template("laboratory.html", **values)
    try:
        station().laboratory.rename(request.form["name"])
    except CallError as error:
        return refused("laboratory.html", error, **values)
    flash(_("Saved."))
    return redirect(back, 303)
