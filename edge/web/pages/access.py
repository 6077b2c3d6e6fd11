"""Logging in and out, and managing people."""

from flask import Blueprint, abort, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.station.account_changes import what_changed, what_was_added
from edge.store.people import Change, Person
from edge.web.consent import consent
from edge.web.context import station
from edge.web.forms import refused
from edge.web.guard import from_this_machine
from edge.web.way_back import wanted_page

pages = Blueprint("access", __name__)


def _onward(otherwise: str) -> ResponseReturnValue:
    return redirect(wanted_page() or url_for(otherwise), 303)


def _for_signing() -> bool:
    """Whether a page that needs a PIN waits for this account. Set-up also sends people here."""
    return wanted_page() not in (None, url_for("first_run.show"))


def _form(template: str, error: CallError | None = None, **values: object) -> ResponseReturnValue:
    """A form about an account, or the same again with why it was refused."""
    values |= {
        "people": station().people.everyone(),
        "wanted": wanted_page(),
        "for_signing": _for_signing(),
    }
    return refused(template, error, **values) if error else render_template(template, **values)


def _begin_login(person: Person) -> None:
    session.clear()
    session["login"] = station().people.begin_login(person)


def _new_secrets() -> tuple[str, str]:
    """The password and the PIN."""
    complaints = {
        "password": _("The new password was not typed the same twice."),
        "pin": _("The new PIN was not typed the same twice."),
    }
    for field, complaint in complaints.items():
        if request.form.get(field, "") != request.form.get(f"{field}_again", ""):
            raise CallError(complaint)
    return request.form.get("password", ""), request.form.get("pin", "")


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method == "GET":
        nobody = not station().people.everyone()
        return render_template("login.html", nobody=nobody, at_the_rig=from_this_machine())
    try:
        name, password = request.form["name"], request.form["password"]
        _begin_login(station().people.check_password(name, password, request.remote_addr))
    except CallError as error:
        return refused("login.html", error)
    return _onward("worklist.show")


@pages.post("/logout")
def logout() -> ResponseReturnValue:
    station().people.end_login(session.get("login", ""))
    session.clear()
    return redirect(url_for("access.login"), 303)


@pages.get("/people")
def everyone() -> ResponseReturnValue:
    return render_template("people.html", people=station().people.everyone())


@pages.route("/people/first", methods=["GET", "POST"])
def first_person() -> ResponseReturnValue:
    """The one account that needs nobody's consent, so it is made at this machine only."""
    if station().people.everyone():
        return _no_longer_first()
    if request.method == "GET":
        return _form("person_new.html")
    try:
        person = station().people.add_first(request.form["name"], *_newcomers_secrets())
    except CallError as error:
        if station().people.everyone():
            return _no_longer_first()
        return _form("person_new.html", error)
    flash(what_was_added(person))
    return _onward(".everyone")


def _no_longer_first() -> ResponseReturnValue:
    """By way of the guard: the form for later accounts names people, so it may need a login."""
    if request.method == "POST":
        flash(_("The first account has been made already. Nobody was added."), "error")
    return redirect(url_for(".add", next=wanted_page()), 303)


@pages.route("/people/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    if not station().people.everyone():
        return redirect(url_for(".first_person", next=wanted_page()), 303)
    if request.method == "GET":
        return _form("person_new.html")
    try:
        password, pin = _newcomers_secrets()
        consent()
        administrator = "administrator" in request.form
        person = station().people.add(request.form["name"], password, pin, administrator)
    except CallError as error:
        return _form("person_new.html", error)
    flash(what_was_added(person))
    return _onward(".everyone")


def _newcomers_secrets() -> tuple[str, str]:
    password, pin = _new_secrets()
    if _for_signing() and not pin:
        raise CallError(_("A reviewer needs a PIN to sign with. Nobody was added."))
    return password, pin


@pages.route("/people/change", methods=["GET", "POST"])
def change() -> ResponseReturnValue:
    try:
        person = station().people.find(request.args["name"])
    except CallError as error:
        abort(404, str(error))
    if request.method == "GET":
        proposed = {"reviewer": True} if _for_signing() else {}
        return _form("person_change.html", person=person, proposed=proposed)
    try:
        asked = _change_from_form()
        by = consent(person if asked.is_own_affair(person) else None)
        changed = station().people.change(person.name, asked)
    except CallError as error:
        return _form("person_change.html", error, person=person, proposed=_roles())
    if asked.password and changed.active and g.person == person == by:
        _begin_login(changed)
    flash(what_changed(asked, changed))
    return _onward(".everyone")


def _change_from_form() -> Change:
    """All that was filled in, whichever button was pressed."""
    active = request.form["active"] == "yes" if "active" in request.form else None
    roles = _roles()
    asked = Change(*_new_secrets(), roles.get("reviewer"), roles.get("administrator"), active)
    if asked == Change():
        raise CallError(_("Nothing was changed: give a new password, a new PIN or another role."))
    return asked


def _roles() -> dict[str, bool]:
    """Only those whose box was touched, so that a form left open cannot undo a later change."""
    had = request.form.getlist("had")
    ticked = {role: role in request.form for role in ("reviewer", "administrator")}
    return {role: wanted for role, wanted in ticked.items() if wanted != (role in had)}
