"""Setting up a motorised stage, moving it by buttons, and setting its middle."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, DamageError, EdgeError, StageStoppedError
from edge.base.i18n import N_, _
from edge.capture.stages.settings import NUDGE_UM, Kind
from edge.capture.stages.stage import Limits, Position
from edge.web.context import station
from edge.web.forms import choice, number, refused
from edge.web.plain_words import plain
from edge.web.way_back import back_to_scan

pages = Blueprint("stage", __name__)

# In µm, across and in focus: about a nucleus, a few cells, and a few fields.
STRIDES = ((N_("Fine"), 10, 1), (N_("Medium"), 100, 10), (N_("Coarse"), NUDGE_UM.x, NUDGE_UM.z))
_LIMITS, _STEPS = ("limit_x", "limit_y", "limit_z"), ("step_x", "step_y", "step_z")
# The form has the limits across in millimetres.
_LIMIT_UNITS_UM = (1000, 1000, 1)


def _address(endpoint: str, **more: Any) -> str:
    """Each carries the `slide` that waits to be resumed."""
    return url_for(f".{endpoint}", slide=request.args.get("slide"), **more)


@pages.context_processor
def _addresses() -> dict[str, object]:
    return {"stage_url": _address, "whence": back_to_scan}


def _state() -> dict[str, object]:
    stage = station().stage
    if not (found := stage.whereabouts()):
        place = _("No middle yet. Bring the smear's centre into view, in focus.")
    elif stage.in_use:
        place = _("The stage is in use.")
    else:
        x, y, z = astuple(found.position)
        place = _("From the middle: X %(x).2f mm, Y %(y).2f mm, focus %(z).1f µm.")
        place %= {"x": x / 1000, "y": y / 1000, "z": z}
        if any(astuple(found.doubt)):
            place += " " + _("A fault has narrowed the limits until the next middle.")
    return {"place": place, "has_middle": found is not None}


@pages.get("/stage")
def show() -> ResponseReturnValue:
    with suppress(DamageError):
        if station().stage.configured:
            return render_template("stage.html", strides=STRIDES, **_state())
    return redirect(_address("set_up"), 303)


@pages.post("/stage/<any(nudge, 'set-middle', 'to-middle', 'clear-middle'):action>")
def act(action: str) -> ResponseReturnValue:
    stage, said, failed = station().stage, "", False
    try:
        if action == "nudge":
            stage.nudge(*(number(axis) if axis in request.form else 0 for axis in "xyz"))
        elif action == "to-middle":
            stage.go_to_middle()
        elif action == "set-middle":
            stage.set_middle()
            said = _("The middle is set.")
        else:
            stage.clear_middle()
            said = _("No limits hold now: watch the objective.")
    except EdgeError as error:
        # The place is sent all the same, since part of a move may have been made.
        said, failed = plain(str(error)), not isinstance(error, StageStoppedError)
    return {"said": said, "failed": failed, **_state()}


@pages.post("/stage/stop")
def stop() -> ResponseReturnValue:
    station().stage.stop()
    return {"said": _("The stage was stopped.")}


def _as_fields() -> dict[str, str]:
    if not (settings := station().stage.settings):
        return {}
    fields = {"kind": settings.kind.value, "port": settings.port, "baud": str(settings.baud or "")}
    # Left empty, they follow the kind when that is changed.
    if settings.limits != settings.kind.default_limits:
        limits = zip(_LIMITS, astuple(settings.limits), _LIMIT_UNITS_UM, strict=True)
        fields |= {name: f"{um / unit:.10g}" for name, um, unit in limits}
    if settings.um_per_step:
        fields |= zip(_STEPS, map(str, astuple(settings.um_per_step)), strict=True)
    return fields


def _ports() -> dict[str, str]:
    """A page may choose only among these, lest it write to any device at all."""
    stage = station().stage
    ports = {port.path: port.description for port in stage.ports()}
    with suppress(DamageError):
        if stage.settings:
            ports.setdefault(stage.settings.port, stage.settings.port)
    return ports


def _form(typed: Mapping[str, str]) -> dict[str, object]:
    unusual = any(typed.get(name) for name in (*_LIMITS, *_STEPS, "baud"))
    return {"kinds": list(Kind), "ports": _ports(), "typed": typed, "unusual": unusual}


def _configure() -> None:
    def given(field: str) -> bool:
        return bool(request.form.get(field, "").strip())

    kind = choice(Kind, "kind", _("Choose the kind of board."))
    if (port := request.form.get("port", "")) not in _ports():
        raise CallError(_("Choose the port that the stage is plugged into."))
    usual = zip(_LIMITS, astuple(kind.default_limits), _LIMIT_UNITS_UM, strict=True)
    limits = Limits(*(number(name) * unit if given(name) else um for name, um, unit in usual))
    steps = Position(*map(number, _STEPS)) if any(map(given, _STEPS)) else None
    baud = None
    if given("baud"):
        baud = int(rate) if (rate := number("baud")).is_integer() else 0
    station().stage.configure(kind, port, limits, steps, baud)


@pages.route("/stage/set-up", methods=["GET", "POST"])
def set_up() -> ResponseReturnValue:
    if station().stage.simulated:
        return redirect(_address("show"), 303)
    if request.method == "POST":
        if "look" in request.args:
            return render_template("stage_set_up.html", **_form(request.form))
        try:
            _configure()
        except EdgeError as error:
            return refused("stage_set_up.html", error, **_form(request.form))
        return redirect(_address("show"), 303)
    try:
        typed = request.args if "kind" in request.args else _as_fields()
    except DamageError as error:  # Setting it up again is its remedy, so this page must open.
        return render_template("stage_set_up.html", error=str(error), damaged=True, **_form({}))
    return render_template("stage_set_up.html", **_form(typed))


@pages.post("/stage/forget")
def forget() -> ResponseReturnValue:
    former = {}
    with suppress(DamageError):
        former = _as_fields()
    station().stage.forget()
    flash(_("The stage is forgotten, and slides are moved by hand. Connect brings it back."))
    return redirect(_address("set_up", **former), 303)
