"""Putting a mistake right: a slide's ID, its specimen type, its frames, or the whole slide."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Blueprint, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError
from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH
from edge.base.records import Specimen
from edge.rules.corrections import MAX_REASON_LENGTH, Change
from edge.rules.wording import correction_text
from edge.station.correcting import Grounds
from edge.web.context import page_number, station, whole_number
from edge.web.forms import choice, refused
from edge.web.pages.review import slide_values
from edge.web.pages.sign import reviewers

pages = Blueprint("correct", __name__)

FRAMES_ON_A_PAGE = 24
_FORM = "/slides/<row:slide_id>/correct/<any(rename, specimen, void, unvoid):change>"
# Of two forms that arrive together, the second must find itself out of date.
_one_at_a_time = threading.Lock()


def _values(slide_id: int) -> dict[str, object]:
    with station().snapshot():
        return {
            **slide_values(slide_id),
            "needs_pin": station().correcting.needs_pin(slide_id),
            "reviewers": reviewers(),
            "limits": {"barcode": MAX_BARCODE_LENGTH, "reason": MAX_REASON_LENGTH},
        }


@contextmanager
def _correcting(slide_id: int) -> Iterator[Grounds]:
    """Refuses a form that was filled in before the slide's latest correction.

    That is so of one sent twice, too. A name in the form counts only with its PIN.
    """
    form, correcting = request.form, station().correcting
    with _one_at_a_time:
        corrections = correcting.history(slide_id).corrections
        if corrections and form.get("version") != str(len(corrections)):
            message = _("Nothing more was changed, since the slide has just been corrected:")
            raise CallError(f"{message} {correction_text(corrections[-1])}")
        if "pin" in form:
            yield Grounds(form.get("reason", ""), form.get("reviewer"), form["pin"])
        else:
            yield Grounds(form.get("reason", ""), g.person.name if g.person else None)
        flash(correction_text(correcting.history(slide_id).corrections[-1]))


@pages.get("/slides/<row:slide_id>/correct")
def show(slide_id: int) -> str:
    sharing = station().review.sharing_pictures(slide_id)
    return render_template("correct.html", **slide_values(slide_id), sharing=sharing)


def _form_values(slide_id: int, change: str) -> dict[str, object]:
    history = station().correcting.history(slide_id)
    taken = history.voided and station().review.has(history.barcode or "")
    return {**_values(slide_id), "change": Change(change), "id_taken": taken}


@pages.get(_FORM)
def form(slide_id: int, change: str) -> str:
    return render_template("correct_form.html", **_form_values(slide_id, change))


@pages.post(_FORM)
def submit(slide_id: int, change: str) -> ResponseReturnValue:
    correcting, barcode = station().correcting, request.form.get("barcode", "")
    try:
        with _correcting(slide_id) as grounds:
            if change == Change.RENAME:
                correcting.rename(slide_id, barcode, grounds)
            elif change == Change.SPECIMEN:
                specimen = choice(Specimen, "specimen", _("Choose the kind of specimen."))
                correcting.set_specimen(slide_id, specimen, grounds)
            elif change == Change.VOID:
                correcting.void(slide_id, grounds)
            else:
                correcting.unvoid(slide_id, grounds, barcode)
    except CallError as error:
        return refused("correct_form.html", error, **_form_values(slide_id, change))
    return redirect(url_for(".show", slide_id=slide_id), 303)


def _frame_count(slide_id: int) -> int:
    return station().review.stored(slide_id).frame_count


def _frame_values(slide_id: int) -> dict[str, object]:
    """The page that holds the frame of that `number`, counted from 1, or else the `page`."""
    with station().snapshot():
        total = _frame_count(slide_id)
        last = max(0, math.ceil(total / FRAMES_ON_A_PAGE) - 1)
        number = whole_number(request.args.get("number") or "0")
        page = min(last, (number - 1) // FRAMES_ON_A_PAGE if number else page_number())
        frames = station().review.stored_frames(slide_id, page * FRAMES_ON_A_PAGE, FRAMES_ON_A_PAGE)
        return {**_values(slide_id), "frames": frames, "total": total, "page": page, "last": last}


@pages.get("/slides/<row:slide_id>/correct/frames")
def fields(slide_id: int) -> str:
    return render_template("correct_frames.html", **_frame_values(slide_id))


def _chosen(slide_id: int, ticked: list[int]) -> Iterator[int]:
    """Read only once a sweep has been put aside, so that its very last frames are among them."""
    yield from ticked
    if "and_later" in request.form:
        yield from range(min(ticked), _frame_count(slide_id))


@pages.post("/slides/<row:slide_id>/correct/frames")
def change_fields(slide_id: int) -> ResponseReturnValue:
    correcting = station().correcting
    change = correcting.reinstate if "reinstate" in request.form else correcting.withdraw
    ticked = [*map(whole_number, request.form.getlist("frame"))]
    try:
        if not ticked:
            raise CallError(_("Tick at least one picture."))
        with _correcting(slide_id) as grounds:
            change(slide_id, _chosen(slide_id, ticked), grounds)
    except CallError as error:
        return refused("correct_frames.html", error, **_frame_values(slide_id))
    page = min(ticked) // FRAMES_ON_A_PAGE
    return redirect(url_for(".fields", slide_id=slide_id, page=page or None), 303)
