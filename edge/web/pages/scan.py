"""Scanning a slide with the camera, or from uploaded images."""

from collections.abc import Mapping

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import BarcodeTakenError, CallError, EdgeError
from edge.base.i18n import _
from edge.base.names import MAX_BARCODE_LENGTH, checked_barcode
from edge.base.records import Origin, Specimen
from edge.capture.practice import PracticeRig
from edge.imaging.folders import SUFFIXES
from edge.station.stage import NO_MIDDLE
from edge.store.records import StoredSlide
from edge.web.context import page_number, station, whole_number
from edge.web.forms import choice, refused, scale
from edge.web.pages import scan_watch
from edge.web.plain_words import plain
from edge.web.scan_phases import Phase, phase_of, unscreened, was_motorised
from edge.web.way_back import way_back

pages = Blueprint("scan", __name__)
pages.register_blueprint(scan_watch.pages)
pages.add_app_template_global(unscreened)

UNFINISHED_SHOWN = 10
_START_FIELDS = ("slide", "specimen", "source", "objective", "phone", "um_per_px")


def _usual_source() -> str:
    """The motor moves nothing unasked on a first visit."""
    return "motor" if station().stage.configured and session.get("motorised") else "rig"


def _start_values(form: Mapping[str, object]) -> dict[str, object]:
    scanning, page = station().scanning, page_number()
    return {
        "form": form,
        "usual_specimen": scanning.usual_specimen(),
        "usual_source": _usual_source(),
        "trouble": station().microscope.trouble(),
        "calibrations": station().calibrating.calibrations(),
        "phones": station().calibrating.phones(),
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
        form["phone"] = setup.calibration and setup.calibration.objective
    elif setup.calibration:
        form["objective"] = setup.calibration.objective
        form["source"] = "motor" if was_motorised(barcode) else "rig"
    nothing = _("No picture was read, so nothing is kept, and the ID can be used again.")
    error = f"{plain(station().scanning.failure_of(barcode) or '')} {nothing}".strip()
    return render_template("scan_start.html", error=error, **_start_values(form))


def _keep_form() -> None:
    form = request.form
    session["typed"] = {name: form.get(name, "")[:MAX_BARCODE_LENGTH] for name in _START_FIELDS}


@pages.post("/scan/<any(calibrate, stage):to>")
def leave(to: str) -> ResponseReturnValue:
    _keep_form()
    return redirect(url_for("calibrate.start" if to == "calibrate" else "stage.show"), 303)


def _lacks_middle() -> bool:
    return station().stage.configured and not station().stage.has_middle


def _to_set_middle(slide_id: int | None = None) -> ResponseReturnValue:
    flash(_(NO_MIDDLE), "error")
    return redirect(url_for("stage.show", slide=slide_id), 303)


def _leaves_scale_to_files() -> bool:
    given = request.form.get("phone") or request.form.get("um_per_px", "").strip()
    return request.form.get("source") == "files" and not given


def _to_choose_files(barcode: str) -> ResponseReturnValue:
    """The slide is begun only once its files are here, and have stated their scale."""
    specimen = choice(Specimen, "specimen", _("Choose the kind of specimen."))
    return redirect(url_for("batches.show", slide=barcode, specimen=specimen), 303)


def _begin(barcode: str) -> str:
    scanning, objective = station().scanning, request.form.get("objective")
    specimen = choice(Specimen, "specimen", _("Choose the kind of specimen."))
    if (source := request.form.get("source")) == "files" and request.form.get("phone"):
        scanning.uploads.begin(barcode, objective=request.form["phone"], specimen=specimen)
    elif source == "files":
        scanning.uploads.begin(barcode, um_per_px=scale(), specimen=specimen)
    elif objective in [each.objective for each in station().calibrating.calibrations()]:
        scanning.start_sweep(barcode, source == "motor", objective=objective, specimen=specimen)
        session["motorised"] = source == "motor"
    else:
        raise CallError(_("Choose the objective that is in use, or calibrate it first."))
    return barcode


@pages.post("/scan")
def begin() -> ResponseReturnValue:
    if request.form.get("source") == "motor" and _lacks_middle():
        _keep_form()
        return _to_set_middle()
    try:
        if _leaves_scale_to_files():
            return _to_choose_files(checked_barcode(request.form["slide"]))
        return _to_scan_of(_begin(request.form["slide"]))
    except EdgeError as error:
        begun = None
        if isinstance(error, BarcodeTakenError) and error.resumable:
            begun = station().review.stored(request.form["slide"])
        return refused("scan_start.html", error, begun=begun, **_start_values(request.form))


def _onward_from(slide_id: int) -> ResponseReturnValue:
    if station().review.stored(slide_id).history.discarded:
        return redirect(url_for(".start", unread=slide_id), 303)
    return redirect(url_for("review.cells", slide_id=slide_id), 303)


@pages.get("/scan/<row:slide_id>")
def show(slide_id: int) -> ResponseReturnValue:
    waiting, rig = unscreened(slide_id), station().microscope.rig
    with station().snapshot():
        stored = station().review.stored(slide_id)
        if (phase := phase_of(stored, waiting)) is Phase.DONE:
            return _onward_from(slide_id)
        progress = scan_watch.progress_values(stored)
    return render_template(
        "scan.html",
        **progress,
        phase=phase,
        waiting=waiting,
        motorised=was_motorised(stored.barcode),
        map_colours=scan_watch.MAP_COLOURS,
        setup=station().scanning.setup(slide_id),
        practice=rig if isinstance(rig, PracticeRig) else None,
        error=plain(station().scanning.failure_of(stored.barcode) or ""),
        suffixes=sorted(SUFFIXES),
    )


@pages.post("/scan/stop")
def stop() -> ResponseReturnValue:
    """Whichever slide is on the stage, and whichever program moves it."""
    if scan := station().microscope.live:
        scan.sweep.pause()
    else:
        station().stage.stop()
    wants_json = request.accept_mimetypes.best == "application/json"
    return {} if wants_json else redirect(way_back() or url_for(".start"), 303)


@pages.post("/scan/catch-up")
def catch_up() -> ResponseReturnValue:
    station().scanning.catching_up.start()
    return redirect(way_back() or url_for(".start"), 303)


def _finish(slide_id: int, barcode: str) -> ResponseReturnValue:
    station().scanning.finish(barcode)
    if not station().scanning.waiting(slide_id):
        return _onward_from(slide_id)
    message = _("Take slide %(slide)s off, and start the next. Its last fields are being screened.")
    flash(message % {"slide": barcode})
    return redirect(url_for(".start"), 303)


@pages.post("/scan/<row:slide_id>/<any(pause, resume, aside, finish):action>")
def control(slide_id: int, action: str) -> ResponseReturnValue:
    scanning, barcode = station().scanning, station().review.slide(slide_id).barcode
    motorised = request.form.get("source") == "motor"
    if action == "finish":
        return _finish(slide_id, barcode)
    if action == "aside":
        scanning.put_aside(barcode)
        return redirect(url_for(".start"), 303)
    if action == "pause":
        scanning.pause(barcode)
    elif motorised and _lacks_middle():
        return _to_set_middle(slide_id)
    else:
        try:
            scanning.resume(barcode, motorised)
        except EdgeError as error:
            flash(plain(str(error)), "error")
    return redirect(url_for(".show", slide_id=slide_id), 303)


@pages.post("/scan/<row:slide_id>/barcode")
def identify(slide_id: int) -> ResponseReturnValue:
    slide, scanned = station().review.slide(slide_id), checked_barcode(request.form["barcode"])
    same = station().scanning.identify(slide.barcode, scanned)
    return {"notice": "" if same else scan_watch.other_slide(slide.barcode, scanned)}


@pages.post("/scan/<row:slide_id>/swap")
def swap(slide_id: int) -> ResponseReturnValue:
    """For practice: another slide is put on the simulated stage, or this one is put back."""
    if not isinstance(rig := station().microscope.rig, PracticeRig):
        abort(404)
    barcode = station().review.slide(slide_id).barcode
    rig.swap_slide(f"{barcode} (other)" if request.form["slide"] == "other" else barcode)
    return redirect(url_for(".show", slide_id=slide_id), 303)
