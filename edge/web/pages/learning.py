"""Fitting the rig to its laboratory: the slides that teach it, learning, and undoing that."""

from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, DamageError, EdgeError, NotStoredError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.store.worklist import Shelf
from edge.transfer.table_files import MAX_FILE_MB
from edge.upkeep.learning.proposal import Proposal
from edge.upkeep.learning.trial import Trial
from edge.web.context import page_number, station
from edge.web.forms import refused
from edge.web.plain_words import plain

pages = Blueprint("learning", __name__)


def _state() -> dict[str, object]:
    """While it runs this is asked for every second, and reads nothing."""
    run, upkeep = station().learning.latest, station().upkeep
    if run and run.running:
        return {"run": run}
    state: dict[str, object] = {"run": run, "needs": (needs := upkeep.learning_needs())}
    try:
        state["version"] = version = upkeep.learned_in_use()
        records = upkeep.learned_versions() if version else []
    except EdgeError as error:
        return state | {"trouble": plain(str(error)), "damaged": isinstance(error, DamageError)}
    if run and run.proposal and run.proposal.site and run.proposal.site.version != version:
        state["run"] = None  # It was undone or replaced at the command line.
    if in_use := next((record for record in records if record.version == version), None):
        state["in_use"] = in_use
        with suppress(ValueError):  # Release 0.2.0 kept other figures.
            state["table"] = Proposal(needs, trial=from_json(Trial, in_use.trial)).table
    return state


def _values() -> dict[str, object]:
    number, review = page_number(), station().review
    with station().snapshot():
        return {
            **_state(),
            "page": review.worklist(Shelf.REFERENCE, number),
            "number": number,
            "count": review.counts()[Shelf.REFERENCE],
            "limit_mb": MAX_FILE_MB,
        }


@pages.get("/learning")
def show() -> str:
    return render_template("learning.html", **_values())


@pages.get("/learning/state")
def state() -> ResponseReturnValue:
    return {"parts": render_template("learning_state.html", **_state())}


@pages.get("/learning/slide")
def find() -> ResponseReturnValue:
    barcode, review = request.args.get("slide", ""), station().review
    try:
        if not review.has(barcode):
            message = _("No slide has the ID %(slide)s: check the ID, or scan the slide first.")
            raise NotStoredError(message % {"slide": f"“{barcode}”"})
        return redirect(url_for("diagnoses.form", slide_id=review.id_of(barcode)), 303)
    except CallError as error:
        return refused("learning.html", error, **_values())


@pages.post("/learning")
def learn() -> ResponseReturnValue:
    station().learning.start()
    return redirect(url_for(".show"), 303)


@pages.post("/learning/undo")
def undo() -> ResponseReturnValue:
    try:
        station().learning.undo(request.form.get("version", ""))
        flash(_("That version is undone. Stored results stay as they are."))
    except CallError as error:
        flash(plain(str(error)), "error")
    return redirect(url_for(".show"), 303)
