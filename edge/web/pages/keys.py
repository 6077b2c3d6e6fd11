"""The programme's key: making it, entering it, replacing it, and its recovery sheet."""

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.clock import timestamp
from edge.base.errors import CallError, NoKeyError
from edge.base.i18n import _
from edge.rules.programme_key import typed_key
from edge.station.recovery_sheets import Sheet
from edge.store.keys import Keyring
from edge.web.consent import consent
from edge.web.context import station
from edge.web.forms import refused
from edge.web.pages.first_run import first_steps

pages = Blueprint("keys", __name__)


def _values() -> dict[str, object]:
    try:
        ring, damaged = station().keys.ring(), False
    except NoKeyError:
        ring, damaged = Keyring(), True
    return {"ring": ring, "damaged": damaged, "people": station().people.everyone()}


def _onward() -> ResponseReturnValue:
    return redirect(url_for("first_run.show" if first_steps().unfinished else ".show"), 303)


@pages.get("/upkeep/key")
def show() -> str:
    return render_template("key.html", **_values())


@pages.post("/upkeep/key")
def change() -> ResponseReturnValue:
    wanted = request.form.get("wanted")
    try:
        if wanted in ("new", "sheet"):
            consent()
            session["sheet"] = station().recovery_sheets.begin(new=wanted == "new")
            return redirect(url_for(".sheet"), 303)
        key = typed_key(request.form.get("key", ""))
        consent()
    except CallError as error:
        return refused("key.html", error, **_values())
    if wanted == "former":
        station().keys.add_former([key])
        flash(_("What key %(name)s sealed now opens here.") % {"name": key.name})
    else:
        station().keys.use(key)
        flash(_("Key %(name)s is in use.") % {"name": key.name})
    return _onward()


def _sheet() -> Sheet | None:
    return station().recovery_sheets.get(session.get("sheet", ""))


@pages.before_app_request
def _end_sheet_on_leaving() -> None:
    """Or the next person at this screen could go back to it."""
    opens_page = request.accept_mimetypes.best == "text/html"
    stays = request.endpoint in ("keys.sheet", "keys.confirm", "keys.cancel", "static", None)
    if opens_page and not stays and "sheet" in session:
        station().recovery_sheets.end(session.pop("sheet"))


def _without_sheet() -> ResponseReturnValue:
    message = _(
        "That sheet is no longer shown. If you wrote a new key down and did not confirm it, enter"
        " it here as the programme's key."
    )
    flash(message, "warning")
    return redirect(url_for(".show"), 303)


@pages.get("/upkeep/key/sheet")
def sheet() -> ResponseReturnValue:
    if not (shown := _sheet()):
        return _without_sheet()
    return render_template("key_sheet.html", key=shown.key, day=timestamp()[:10])


@pages.route("/upkeep/key/confirm", methods=["GET", "POST"])
def confirm() -> ResponseReturnValue:
    if not (shown := _sheet()):
        return _without_sheet()
    if request.method == "GET":
        return render_template("key_confirm.html")
    try:
        station().recovery_sheets.confirm(shown, request.form.get("key", ""))
    except CallError as error:
        return refused("key_confirm.html", error)
    station().recovery_sheets.end(session.pop("sheet"))
    message = _("Your sheet is right, and key %(name)s is in use. Lock the sheet away.")
    flash(message % {"name": shown.key.name})
    return _onward()


@pages.post("/upkeep/key/cancel")
def cancel() -> ResponseReturnValue:
    station().recovery_sheets.end(session.pop("sheet", ""))
    flash(_("Nothing was changed."), "warning")
    return redirect(url_for(".show"), 303)
