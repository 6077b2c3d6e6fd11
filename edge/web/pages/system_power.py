"""Shutting down and restarting."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.station.root_side import NOT_A_RIG
from edge.station.system import Power
from edge.web.consent import consent
from edge.web.context import station
from edge.web.forms import refused

pages = Blueprint("power", __name__, url_prefix="/upkeep/power")


@pages.route(f"/<any({', '.join(Power)}):action>", methods=["GET", "POST"])
def switch(action: str) -> ResponseReturnValue:
    """Anyone may do what they could do with the plug. The rest is for an administrator."""
    system, power = station().system, Power(action)
    if not system.root_side.is_present:
        raise CallError(_(NOT_A_RIG))
    needs_consent = power not in (Power.SHUTDOWN, Power.RESTART)
    values = {"power": power, "needs_consent": needs_consent, "people": station().people.everyone()}
    if request.method == "GET":
        return render_template("system_power.html", wait=system.reason_to_wait(), **values)
    try:
        if needs_consent:
            consent()
        system.switch(power)
    except CallError as error:
        return refused("system_power.html", error, **values)
    return redirect(url_for(".under_way"), 303)


@pages.get("")
def under_way() -> ResponseReturnValue:
    """Loaded again once the rig is back, it must not go on saying that the plug may be pulled."""
    if power := station().system.switching:
        return render_template("system_switching.html", power=power)
    return redirect(url_for("upkeep.show"), 303)


@pages.get("/state")
def state() -> ResponseReturnValue:
    return {"waiting": station().system.switching is not None}
