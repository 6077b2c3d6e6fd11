"""Signing and amending."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.rules.bethesda import MAX_NOTE_LENGTH, Adequacy, Result, Statement
from edge.rules.corrections import MAX_REASON_LENGTH
from edge.web.context import station
from edge.web.forms import choice, refused
from edge.web.pages.review import slide_values

pages = Blueprint("sign", __name__)


def reviewers() -> list[str]:
    return [p.name for p in station().people.everyone() if p.reviewer and p.active]


def _values(slide_id: int) -> dict[str, object]:
    with station().snapshot():
        return {
            **slide_values(slide_id),
            "version": station().review.version(slide_id),
            "reviewers": reviewers(),
            "sharing": station().review.sharing_pictures(slide_id),
            "limits": {"note": MAX_NOTE_LENGTH, "reason": MAX_REASON_LENGTH},
        }


def _statement() -> Statement:
    form = request.form
    return Statement(
        adequacy=choice(Adequacy, "adequacy", _("Choose a statement of adequacy.")),
        result=choice(Result, "result", _("Choose a result.")) if form.get("result") else None,
        glass_read="glass_read" in form,
        note="\n".join(form.get("note", "").strip().splitlines()),
        amendment_reason=form.get("amendment_reason", "").strip(),
    )


@pages.get("/slides/<row:slide_id>/sign")
def form(slide_id: int) -> str:
    return render_template("sign.html", **_values(slide_id))


@pages.post("/slides/<row:slide_id>/sign")
def submit(slide_id: int) -> ResponseReturnValue:
    reviewer, pin, version = (request.form[field] for field in ("reviewer", "pin", "version"))
    try:
        station().review.sign(slide_id, _statement(), reviewer, pin, version)
    except CallError as error:
        return refused("sign.html", error, **_values(slide_id))
    flash(_("Signed."))
    return redirect(url_for("review.printable_report", slide_id=slide_id), 303)
