"""Choosing the language: for the rig at its own screen, and for one browser anywhere else."""

from contextlib import ExitStack, suppress
from typing import cast

from flask import Blueprint, Flask, abort, current_app, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from edge.base import i18n
from edge.base.errors import EdgeError
from edge.base.i18n import Language
from edge.station.station import Station
from edge.web.context import station
from edge.web.guard import from_this_machine
from edge.web.way_back import wanted_page, way_back

pages = Blueprint("language", __name__)

COOKIE, COOKIE_LASTS_S = "edge-screen-language", 365 * 24 * 3600


def offer_languages(app: Flask, rig: Station) -> None:
    """Before the guard is set up, so that its refusals are translated too."""
    app.extensions["languages"] = offered = {}
    for code in i18n.language_codes(rig.data_folder):
        with suppress(EdgeError):
            offered[code] = i18n.load_language(code, rig.data_folder)
    with suppress(EdgeError):
        if chosen := offered.get(rig.settings.get("language", str) or ""):
            i18n.use_language(chosen)
    app.before_request(_speak)
    app.teardown_request(lambda _error: g.pop("speaking", ExitStack()).close())


def _offered() -> dict[str, Language]:
    return cast(dict[str, Language], current_app.extensions["languages"])


def _speak() -> None:
    if chosen := _offered().get(request.cookies.get(COOKIE, "")):
        g.speaking = ExitStack()
        g.speaking.enter_context(i18n.speaking(chosen))


@pages.route("/language", methods=["GET", "POST"])
def choose() -> ResponseReturnValue:
    onward = wanted_page() or (request.method == "GET" and way_back()) or "/"
    if request.method == "GET":
        return render_template("language.html", offered=_offered().values(), onward=onward)
    chosen = _offered().get(request.form.get("code", "")) or abort(400)
    response = redirect(onward, 303)
    if from_this_machine():
        i18n.use_language(chosen)
        with suppress(EdgeError):  # On a full disk it lasts until the next start.
            station().settings.put("language", chosen.code)
        response.delete_cookie(COOKIE)
    else:
        response.set_cookie(
            COOKIE,
            chosen.code,
            COOKIE_LASTS_S,
            secure=request.is_secure,
            httponly=True,
            samesite="Lax",
        )
    return response
