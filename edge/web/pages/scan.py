"""Scanning a slide with the camera, or from uploaded images."""

from collections.abc import Mapping

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import BarcodeTakenError, CallError, EdgeError
from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH, checked_barcode
from edge.base.records import Origin, Specimen, Status
from edge.capture.practice import PracticeRig
from edge.imaging.folders import SUFFIXES
from edge.rules.wording import SPECIMENS
from edge.scanning.live.controls import Hold
from edge.store.records import StoredFrame, StoredSlide
from edge.web.context import page_number, station, whole_number
from edge.web.forms import choice, refused, scale
from edge.web.plain_words import plain

pages = Blueprint("scan", __name__)

UNFINISHED_SHOWN = 10
CELLS_SHOWN = 6
GAPS_SHOWN = 24
# The last picture is looked for among so many of the latest frames at a time.
FRAMES_READ = 4
_START_FIELDS = ("slide", "specimen", "source", "objective", "um_per_px")
_PHASES = {
    None: "live",
    Hold.PAUSED: "paused",
    Hold.UNIDENTIFIED: "unidentified",
    Hold.OTHER_SLIDE: "other-slide",
}


def _start_values(form: Mapping[str, object]) -> dict[str, object]:
    scanning, page = station().scanning, page_number()
    return {
        "form": form,
        "usual_specimen": scanning.usual_specimen(),
        "trouble": station().microscope.trouble(),
        "calibrations": station().calibrating.calibrations(),
        "unfinished": scanning.unfinished(UNFINISHED_SHOWN, page * UNFINISHED_SHOWN),
        "more": bool(scanning.unfinished(1, (page + 1) * UNFINISHED_SHOWN)),
        "page": page,
    }


def _to_scan_of(barcode: str) -> ResponseReturnValue:
    return redirect(url_for(".show", slide_id=station().review.id_of(barcode)), 303)


@pages.get("/scan")
def start() -> ResponseReturnValue:
    if (scan := station().microscope.live) and station().review.has(scan.barcode):
        return _to_scan_of(scan.barcode)
    if "unread" in request.args:
        stored = station().review.stored(whole_number(request.args["unread"]))
        if stored.history.discarded:
            return _start_again(stored)
    # Offered once only, lest an ID that was left behind be given to the next slide.
    return render_template("scan_start.html", **_start_values(session.pop("typed", {})))


def _start_again(stored: StoredSlide) -> str:
    """The form as it was filled in for a slide of which no picture was read."""
    barcode, setup = stored.history.barcode or "", station().scanning.setup(stored.id)
    form: dict[str, object] = {"slide": barcode, "specimen": setup.specimen}
    if setup.origin is Origin.FILES:
        form |= {"source": "files", "um_per_px": f"{setup.um_per_px:g}"}
    elif setup.calibration:
        form["objective"] = setup.calibration.objective
    nothing = _("No picture was read, so nothing is kept, and the ID can be used again.")
    error = f"{plain(station().scanning.failure_of(barcode) or '')} {nothing}".strip()
    return render_template("scan_start.html", error=error, **_start_values(form))


@pages.post("/scan/calibrate")
def leave_to_calibrate() -> ResponseReturnValue:
    form = request.form
    session["typed"] = {name: form.get(name, "")[:MAX_BARCODE_LENGTH] for name in _START_FIELDS}
    return redirect(url_for("calibrate.start"), 303)


def _begin(barcode: str) -> str:
    scanning, objective = station().scanning, request.form.get("objective")
    specimen = choice(Specimen, "specimen", _("Choose the kind of specimen."))
    if request.form.get("source") == "files":
        scanning.uploads.begin(barcode, um_per_px=scale(), specimen=specimen)
    elif objective in [each.objective for each in station().calibrating.calibrations()]:
        scanning.start_sweep(barcode, objective=objective, specimen=specimen)
    else:
        raise CallError(_("Choose the objective that is in use, or calibrate it first."))
    return barcode


@pages.post("/scan")
def begin() -> ResponseReturnValue:
    try:
        return _to_scan_of(_begin(request.form["slide"]))
    except EdgeError as error:
        begun = None
        if isinstance(error, BarcodeTakenError) and error.resumable:
            begun = station().review.stored(request.form["slide"])
        return refused("scan_start.html", error, begun=begun, **_start_values(request.form))


def _last_picture(stored: StoredSlide) -> StoredFrame | None:
    """The latest field or open gap."""
    for end in range(stored.frame_count, 0, -FRAMES_READ):
        start = max(0, end - FRAMES_READ)
        for each in reversed(station().review.stored_frames(stored.id, start, end - start)):
            screened = each.frame.status is Status.SCREENED and not each.state.withdrawn
            if screened or each.state.open_gap:
                return each
    return None


def _version(stored: StoredSlide) -> str:
    """Changes with every frame and every correction."""
    return f"{stored.frame_count}-{len(stored.history.corrections)}"


def _progress(slide_id: int) -> dict[str, object]:
    """From the store, so that the page shows only what would survive a power cut."""
    with station().snapshot():
        stored = station().review.stored(slide_id)
        last = _last_picture(stored)
        return {
            "stored": stored,
            "version": _version(stored),
            "last": last,
            "field": station().review.field(last.id) if last else None,
            "gaps": station().review.gaps(slide_id)[::-1][:GAPS_SHOWN],
            "sharing": station().review.sharing_pictures(slide_id),
            "cells": station().review.cells(station().review.ranking(slide_id)[:CELLS_SHOWN]),
        }


def _phase(stored: StoredSlide) -> str:
    if scan := station().scanning.live(stored.barcode):
        return _PHASES[scan.sweep.view.hold]
    if not stored.resumable:
        return "done"
    if stored.slide.origin is Origin.FILES:
        return "files"
    return "elsewhere" if station().scanning.is_being_scanned(stored.barcode) else "aside"


def _onward_from(slide_id: int) -> ResponseReturnValue:
    if station().review.stored(slide_id).history.discarded:
        return redirect(url_for(".start", unread=slide_id), 303)
    return redirect(url_for("review.cells", slide_id=slide_id), 303)


def _other_slide(stored: StoredSlide, scanned: str) -> str:
    message = _("You scanned %(other)s, and this is slide %(slide)s.")
    return message % {"other": scanned, "slide": stored.barcode}


@pages.get("/scan/<row:slide_id>")
def show(slide_id: int) -> ResponseReturnValue:
    stored = station().review.stored(slide_id)
    if (phase := _phase(stored)) == "done":
        return _onward_from(slide_id)
    rig = station().microscope.rig
    return render_template(
        "scan.html",
        **_progress(slide_id),
        phase=phase,
        setup=station().scanning.setup(slide_id),
        practice=rig if isinstance(rig, PracticeRig) else None,
        error=plain(station().scanning.failure_of(stored.barcode) or ""),
        suffixes=sorted(SUFFIXES),
    )


@pages.get("/scan/<row:slide_id>/status")
def status(slide_id: int) -> ResponseReturnValue:
    """The page's changing parts, less those that its `version` shows it to have already."""
    stored = station().review.stored(slide_id)
    answer: dict[str, object] = {"phase": _phase(stored), "fields": stored.field_count}
    answer |= {"slide": stored.barcode, "specimen": _(SPECIMENS[stored.slide.specimen])}
    if scan := station().scanning.live(stored.barcode):
        view = scan.sweep.view
        answer |= {"advice": _(view.advice), "guidance": _(view.guidance), "focus": view.focus}
        answer["sharpness"] = _("Sharp") if view.in_focus else _("Not sharp")
        answer["notice"] = _other_slide(stored, view.other_barcode) if view.other_barcode else ""
    if request.args.get("version") != _version(stored):
        progress = _progress(slide_id)
        answer["version"] = progress["version"]
        answer["parts"] = {
            part: render_template(f"scan_{part}.html", **progress)
            for part in ("progress", "gaps", "unscreened")
        }
    return answer


@pages.post("/scan/<row:slide_id>/<any(pause, resume, aside, finish):action>")
def control(slide_id: int, action: str) -> ResponseReturnValue:
    scanning, barcode = station().scanning, station().review.slide(slide_id).barcode
    if action == "finish":
        scanning.finish(barcode)
        return _onward_from(slide_id)
    if action == "aside":
        scanning.put_aside(barcode)
        return redirect(url_for(".start"), 303)
    if action == "pause":
        scanning.pause(barcode)
    else:
        try:
            scanning.resume(barcode)
        except EdgeError as error:
            flash(plain(str(error)), "error")
    return redirect(url_for(".show", slide_id=slide_id), 303)


@pages.post("/scan/<row:slide_id>/barcode")
def identify(slide_id: int) -> ResponseReturnValue:
    stored, scanned = station().review.stored(slide_id), checked_barcode(request.form["barcode"])
    same = station().scanning.identify(stored.barcode, scanned)
    return {"notice": "" if same else _other_slide(stored, scanned)}


@pages.post("/scan/<row:slide_id>/swap")
def swap(slide_id: int) -> ResponseReturnValue:
    """For practice: another slide is put on the simulated stage, or this one is put back."""
    if not isinstance(rig := station().microscope.rig, PracticeRig):
        abort(404)
    barcode = station().review.slide(slide_id).barcode
    rig.swap_slide(f"{barcode} (other)" if request.form["slide"] == "other" else barcode)
    return redirect(url_for(".show", slide_id=slide_id), 303)
