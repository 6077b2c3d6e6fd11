"""Entering known diagnoses: for one slide, or from a table."""

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _, ngettext
from edge.rules.bethesda import Result
from edge.rules.diagnoses import CYTOLOGY_ONLY, Basis
from edge.station.reference_checks import Doubt, Planned
from edge.station.reference_plan import Plan
from edge.station.reference_wording import action_text
from edge.transfer.table_files import MAX_FILE_MB
from edge.web.context import station
from edge.web.forms import choice, refused
from edge.web.guard import MAX_FORM_BYTES
from edge.web.pages.review import slide_values
from edge.web.pages.sign import reviewers

pages = Blueprint("diagnoses", __name__)

PROBLEMS_SHOWN = 30
_FORM = "/slides/<row:slide_id>/diagnosis"


def _values(slide_id: int) -> dict[str, object]:
    with station().snapshot():
        return {
            **slide_values(slide_id),
            "obstacle": station().reference.obstacle(slide_id),
            "doubt": station().reference.doubt_of(slide_id, Result.NILM),
            "doubt_of_abnormal": station().reference.doubt_of(slide_id, Result.HSIL),
            "glass_only": CYTOLOGY_ONLY,
            "version": station().review.version(slide_id),
            "reviewers": reviewers(),
            "results": Result,
        }


def _tell(entry: Planned) -> None:
    flash(f"{entry.barcode}: {action_text(entry)}")


@pages.get(_FORM)
def form(slide_id: int) -> str:
    return render_template("diagnosis.html", **_values(slide_id))


def _check_sure(doubt: Doubt | None) -> None:
    if doubt and "sure" not in request.form:
        raise CallError(_("Nothing was changed. Check the ID, and tick that you have."))


@pages.post(_FORM)
def enter(slide_id: int) -> ResponseReturnValue:
    reference, sent = station().reference, request.form
    try:
        result = choice(Result, "result", _("Choose a diagnosis."))
        basis = choice(Basis, "basis", _("Choose a diagnosis.")) if "basis" in sent else Basis.GLASS
        _check_sure(reference.doubt_of(slide_id, result))
        who = sent.get("reviewer"), sent.get("pin", "")
        _tell(entry := reference.enter(slide_id, result, *who, sent.get("version", ""), basis))
    except CallError as error:
        return refused("diagnosis.html", error, **_values(slide_id))
    if entry.signed:
        return redirect(url_for("second_reads.show", slide_id=slide_id), 303)
    return redirect(url_for("learning.show"), 303)


@pages.post(f"{_FORM}/remove")
def remove(slide_id: int) -> ResponseReturnValue:
    """It needs no PIN, since it changes no result, and the entry stays on record."""
    (entry,) = station().reference.remove([slide_id], g.person.name if g.person else None).slides
    _tell(entry)
    if entry.signed:
        return redirect(url_for("second_reads.show", slide_id=slide_id), 303)
    if "stay" in request.form:
        return redirect(url_for("learning.show"), 303)
    return redirect(url_for("review.cells", slide_id=slide_id), 303)


def _table() -> bytes:
    """The browser keeps the file, and sends it again once the person has agreed."""
    request.max_content_length = MAX_FILE_MB * 10**6 + MAX_FORM_BYTES
    return request.files["table"].stream.read()


def _shown(plan: Plan) -> ResponseReturnValue:
    values = {"plan": plan, "reviewers": reviewers(), "most": PROBLEMS_SHOWN}
    return {"parts": render_template("diagnoses_plan.html", **values)}


@pages.post("/learning/table/check")
def check_table() -> ResponseReturnValue:
    return _shown(station().reference.check_table(_table(), "skip_unknown" in request.form))


@pages.post("/learning/table")
def enter_table() -> ResponseReturnValue:
    content, sent = _table(), request.form
    who = sent.get("reviewer"), sent.get("pin", "")
    plan = station().reference.enter_table(
        content, "skip_unknown" in sent, *who, sent.get("version", "")
    )
    if plan.problems:
        return _shown(plan)
    count = len(plan.changes)
    message = ngettext("%(num)d slide was changed.", "%(num)d slides were changed.", count)
    flash(_("The table is entered.") + " " + message % {"num": count})
    return {"next": url_for("learning.show")}
