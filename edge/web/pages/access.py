"""Logging in and out, and managing people."""

import re

from flask import Blueprint, abort, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.store.people import Person
from edge.web.context import station
from edge.web.forms import refused
from edge.web.guard import from_this_machine

pages = Blueprint("access", __name__)


def _onward() -> ResponseReturnValue:
    """To the page that was wanted, if it is one of ours."""
    wanted = request.args.get("next", "")
    ours = re.fullmatch(r"/([a-z][\w/.-]*)?(\?[\w%=&+.-]*)?", wanted, re.ASCII)
    return redirect(wanted if ours else url_for("worklist.show"), 303)


def _begin_login(person: Person) -> None:
    session.clear()
    session["login"] = station().people.begin_login(person)


def _new_secret(field: str) -> str:
    if request.form.get(field, "") != request.form.get(f"{field}_again", ""):
        raise CallError(_("The new password or PIN was not typed the same twice."))
    return request.form.get(field, "")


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
    return _onward()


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
        return redirect(url_for(".add", next=request.args.get("next")), 303)
    if request.method == "GET":
        return render_template("person_new.html", first=True)
    try:
        _add_from_form()
    except CallError as error:
        return refused("person_new.html", error, first=True)
    return _onward()


@pages.route("/people/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    if not station().people.everyone():
        return redirect(url_for(".first_person", next=request.args.get("next")), 303)
    if request.method == "GET":
        return render_template("person_new.html")
    try:
        _consent()
        _add_from_form()
    except CallError as error:
        return refused("person_new.html", error)
    return _onward()


def _add_from_form() -> None:
    password, pin = _new_secret("password"), _new_secret("pin")
    administrator = "administrator" in request.form
    person = station().people.add(request.form["name"], password, pin, administrator)
    flash(_("Added %(name)s.") % {"name": person.name})


def _consent(or_from: Person | None = None) -> None:
    """Asked for every change, even after a login, because the rig's screen is shared."""
    name, password = request.form["by"], request.form["by_password"]
    person = station().people.check_password(name, password, request.remote_addr)
    if not (person.administrator or person == or_from):
        raise CallError(_("Only an administrator can do that."))


@pages.route("/people/change", methods=["GET", "POST"])
def change() -> ResponseReturnValue:
    try:
        person = station().people.find(request.args["name"])
    except CallError as error:
        abort(404, str(error))
    if request.method == "GET":
        return render_template("person_change.html", person=person)
    try:
        if "active" in request.form:
            _consent()
            station().people.set_active(person.name, request.form["active"] == "yes")
        else:
            password, pin = _new_secret("password"), _new_secret("pin")
            # Giving a first PIN makes a reviewer, which nobody may do for themselves.
            _consent(person if person.reviewer or not pin else None)
            station().people.change_secrets(person.name, password, pin)
            if g.person == person == station().people.find(request.form["by"]):
                _begin_login(person)
    except CallError as error:
        return refused("person_change.html", error, person=person)
    flash(_("Changed."))
    return redirect(url_for(".everyone"), 303)
