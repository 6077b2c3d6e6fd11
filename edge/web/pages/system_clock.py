"""Setting the clock."""

from datetime import date, datetime, time

from flask import flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.station.clock_setting import UnlikelyTimeError
from edge.web.consent import consent
from edge.web.context import station
from edge.web.forms import refused
from edge.web.guard import from_this_machine
from edge.web.way_back import wanted_page


def _onward() -> str:
    return wanted_page() or url_for("upkeep.show")


def _typed() -> datetime:
    try:
        day, hour = date.fromisoformat(request.form["date"]), request.form["time"]
        return datetime.combine(day, time.fromisoformat(hour), tzinfo=None)
    except ValueError as error:
        raise CallError(_("Give the date and the time.")) from error


def clock() -> ResponseReturnValue:
    system, people = station().system, station().people
    values = {
        "clock": system.clock,
        "is_rig": system.root_side.is_present,
        "people": people.everyone(),
        "onward": _onward(),
        # The rig's own browser has the very clock that is wrong.
        "has_own_clock": not from_this_machine(),
    }
    if request.method == "GET":
        return render_template("system_clock.html", **values)
    try:
        local = _typed()
        if values["people"]:
            consent()
        system.clock.set(local, request.form["zone"], "even_so" in request.form)
    except CallError as error:
        unlikely = isinstance(error, UnlikelyTimeError) or "even_so" in request.form
        return refused("system_clock.html", error, unlikely=unlikely, **values)
    if g.person:  # A login ends by the clock, which has just jumped.
        people.end_login(session["login"])
        session["login"] = people.begin_login(g.person)
    flash(
        _("The clock is set. It reads %(now)s.") % {"now": f"{system.clock.now():%Y-%m-%d %H:%M}"}
    )
    return redirect(_onward(), 303)
