"""Installing models from a stick, and going back to others."""

from collections.abc import Callable
from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import BundleError, CallError, EdgeError
from edge.base.i18n import _
from edge.bundle.files import Bundle
from edge.station.on_sticks import BUNDLE, chosen_folder, folders_with
from edge.store.installed_bundles import NAME_DIGITS, SHIPPED, Choice
from edge.web.consent import consent
from edge.web.context import settings, station
from edge.web.forms import refused
from edge.web.plain_words import plain

pages = Blueprint("models", __name__, url_prefix="/upkeep/models")


def _in_use() -> Bundle | None:
    """None if it is damaged, which these pages are the way out of."""
    with suppress(EdgeError):
        return station().models.bundle
    return None


def _choice() -> Choice | None:
    with suppress(BundleError):
        return station().models.choice()
    return None


@pages.errorhandler(BundleError)
def unusable(error: BundleError) -> ResponseReturnValue:
    """The reason is for the engineer who made them."""
    message = _("These models are damaged or do not work here, so nothing was changed. Reason:")
    why = f"{message} {plain(str(error))}"
    return render_template("error.html", error=why, back=url_for(".show")), 400


@pages.get("")
def show() -> str:
    found = folders_with(BUNDLE, settings().drive_roots)
    return render_template("system_models.html", in_use=_in_use(), choice=_choice(), found=found)


@pages.route("/install", methods=["GET", "POST"])
def install() -> ResponseReturnValue:
    found = chosen_folder(BUNDLE, settings().drive_roots, request.args["folder"])
    models = station().models
    return _confirmed(
        models.look_at(found.folder),
        lambda: models.install(found.folder, request.form["identity"]),
        where=found.where,
    )


@pages.route("/back", methods=["GET", "POST"])
def back() -> ResponseReturnValue:
    """The address names the bundle, so that sending the form twice does not undo itself."""
    to, models, choice = request.args["to"], station().models, _choice() or Choice()
    if to not in (SHIPPED, choice.current, choice.previous):
        raise CallError(_("The models have been changed meanwhile. Nothing more was changed."))
    return _confirmed(
        models.kept(to), models.reset if to == SHIPPED else lambda: models.roll_back(to)
    )


def _confirmed(
    bundle: Bundle, switch: Callable[[], Choice], where: str | None = None
) -> ResponseReturnValue:
    people = station().people.everyone()
    values = {"bundle": bundle, "in_use": _in_use(), "where": where, "people": people}
    if request.method == "GET":
        return render_template("system_models_change.html", **values)
    try:
        consent()
        switch()
    except CallError as error:
        return refused("system_models_change.html", error, **values)
    if station().models.pinned:
        message = _("Models %(name)s have passed their checks, and are chosen but not in use.")
    else:
        message = _("Models %(name)s have passed their checks. New slides are screened with them.")
    flash(message % {"name": bundle.identity[:NAME_DIGITS]})
    return redirect(url_for(".show"), 303)
