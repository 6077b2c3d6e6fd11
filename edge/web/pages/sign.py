"""Signing, amending, and rejecting a specimen."""

from enum import StrEnum

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from edge.base.errors import CallError, EdgeError, StoreError
from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH
from edge.base.records import Specimen
from edge.rules import bethesda
from edge.rules.bethesda import Adequacy, Finding, GlandularOrigin, Result, Statement
from edge.rules.corrections import MAX_REASON_LENGTH
from edge.rules.signing import LEAST_SMEAR_PERCENT, MarkedCellsError
from edge.rules.signoff import Standing, joined
from edge.web.blind import unveil
from edge.web.context import station
from edge.web.forms import Choice, choice, refused
from edge.web.guard import csrf_token
from edge.web.pages.review import slide_values
from edge.web.reads_shown import reads_shown
from edge.web.shown import forget_shown, shown

pages = Blueprint("sign", __name__)

CELLS_LINKED = 12
LIMITS = {
    "barcode": MAX_BARCODE_LENGTH,
    "note": bethesda.MAX_NOTE_LENGTH,
    "reason": MAX_REASON_LENGTH,
    "recommendation": bethesda.MAX_RECOMMENDATION_LENGTH,
    "smear_percent": LEAST_SMEAR_PERCENT,
}


def reviewers() -> list[str]:
    return [p.name for p in station().people.everyone() if p.reviewer and p.active]


def _as_signed(standing: Standing) -> MultiDict[str, str]:
    """What an amendment starts from. A result that is in doubt has to be chosen anew."""
    if not standing.current:
        return MultiDict()
    said = (signoff := joined(standing.current)).statement
    fields: dict[str, str | StrEnum | None] = {
        "note": said.note,
        "recommendation": said.recommendation,
        "adequacy": said.adequacy,
        "reviewer": signoff.reviewer,
    }
    if not standing.state.in_doubt:
        first, second, *_none = *sorted(said.results, key=bethesda.GLANDULAR.__contains__), "", ""
        fields |= {"result": first, "second_result": second}
        fields |= {"glandular_origin": said.glandular_origin}
        signers = [g.person.name] if g.person else reviewers()
        fields |= {"glass_read": "yes" if said.glass_read and signoff.reviewer in signers else None}
    given = [(name, str(value)) for name, value in fields.items() if value is not None]
    return MultiDict([*given, *(("findings", str(finding)) for finding in said.findings)])


def _values(slide_id: int) -> dict[str, object]:
    review = station().review
    with station().snapshot():
        values = slide_values(slide_id)
        standing = values["summary"].standing
        amends = " ".join(signoff.uid for signoff in standing.current)
        # What was filled in before someone else signed must not become an amendment to that.
        sent_back = request.method == "POST" and request.form.get("amends", amends) == amends
        return {
            **values,
            "form": request.form if sent_back else _as_signed(standing),
            "sent_back": sent_back,
            "amends": amends,
            "version": review.version(slide_id),
            "reviewers": reviewers(),
            "sharing": review.sharing_pictures(slide_id),
            "unseen": review.gallery(slide_id).still_to_see(shown()),
            "reads": reads_shown(values["summary"]),
            "terms": bethesda,
            "limits": LIMITS,
        }


def _optional(kind: type[Choice], field: str) -> Choice | None:
    return choice(kind, field, _("Choose a result.")) if request.form.get(field) else None


def _note() -> str:
    return "\n".join(request.form.get("note", "").strip().splitlines())


def _statement() -> Statement:
    form = request.form
    result, second = _optional(Result, "result"), _optional(Result, "second_result")
    if second and not result:
        raise CallError(_("Two results go together only if one is squamous and one glandular."))
    return Statement(
        adequacy=choice(Adequacy, "adequacy", _("Choose a statement of adequacy.")),
        result=result,
        glass_read="glass_read" in form,
        note=_note(),
        amendment_reason=form.get("amendment_reason", "").strip(),
        second_result=second,
        glandular_origin=_optional(GlandularOrigin, "glandular_origin"),
        findings=tuple(finding for finding in Finding if finding in form.getlist("findings")),
        recommendation=form.get("recommendation", "").strip(),
    )


def sent_statement() -> tuple[Statement, bool]:
    """With whether it is meant despite the marks. That holds only for the result questioned."""
    statement = _statement()
    return statement, request.form.get("despite_marks") == " ".join(statement.results)


def graver_values(error: MarkedCellsError) -> dict[str, object]:
    return {
        "graver": station().review.cells(error.cells[:CELLS_LINKED]),
        "more_graver": len(error.cells) > CELLS_LINKED,
        "questioned": _statement() if error.confirmable else None,
    }


def _not_signed(error: EdgeError) -> EdgeError:
    error.args = (_("Nothing was signed. %(why)s") % {"why": error},)
    return error


def _to_report(slide_id: int) -> ResponseReturnValue:
    forget_shown()
    flash(_("Signed."))
    return redirect(url_for("report.show", slide_id=slide_id), 303)


@pages.get("/slides/<row:slide_id>/sign")
def form(slide_id: int) -> str:
    return render_template("sign.html", **_values(slide_id))


@pages.get("/sign/ready")
def ready() -> ResponseReturnValue:
    """Asked before a form is sent, so that it is not lost to a stopped server or an old login."""
    return {"csrf": csrf_token()}


@pages.post("/slides/<row:slide_id>/sign")
def submit(slide_id: int) -> ResponseReturnValue:
    reviewer, pin, version = (request.form[field] for field in ("reviewer", "pin", "version"))
    unveil(slide_id)  # Whoever fills in this form has seen what it amends.
    try:
        statement, confirmed = sent_statement()
        station().review.sign(slide_id, statement, reviewer, pin, version, shown(), confirmed)
    except MarkedCellsError as error:
        return refused("sign.html", _not_signed(error), **_values(slide_id), **graver_values(error))
    except (CallError, StoreError) as error:
        return refused("sign.html", _not_signed(error), **_values(slide_id))
    return _to_report(slide_id)


@pages.route("/reject", methods=["GET", "POST"])
def reject() -> ResponseReturnValue:
    usual = station().scanning.usual_specimen()
    values = {"reviewers": reviewers(), "limits": LIMITS, "usual_specimen": usual}
    if request.method == "GET":
        return render_template("reject.html", **values)
    barcode, reviewer, pin = (request.form[field] for field in ("barcode", "reviewer", "pin"))
    try:
        specimen = choice(Specimen, "specimen", _("Choose the specimen type."))
        slide = station().scanning.reject(barcode, specimen, _note(), reviewer, pin)
    except CallError as error:
        return refused("reject.html", _not_signed(error), **values)
    return _to_report(slide.id)
