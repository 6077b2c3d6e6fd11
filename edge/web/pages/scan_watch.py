"""What an open scan page keeps asking for: its status, what has been found, and the live map."""

import io
import time

import cv2
import numpy as np
from flask import Blueprint, Response, current_app, g, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue
from PIL import Image

from edge.base.i18n import _, ngettext
from edge.rules.wording import SPECIMENS
from edge.scanning import advice
from edge.scanning.live import map_picture
from edge.scanning.live.controls import SweepView
from edge.store.records import StoredSlide
from edge.web.context import station, whole_number
from edge.web.scan_phases import PHASE_OF_HOLD, Phase, phase_of, unscreened
from edge.web.scan_progress import ScanProgress, version_of

pages = Blueprint("watch", __name__)

# A page rests for so many times as long as its answer took to work out. However large the slide
# grows, each thing that it asks for then takes no more than a twentieth of one core.
REST_TIMES = 19
MAP_SIDES_PX = (64, 720)
# Stripes tell what was missed, and a grid tells a gap, to those who cannot tell their colours.
HATCH_EVERY_PX, HATCH_SHADE = 6, 0.45
MAP_COLOURS = {
    "unseen": map_picture.UNSEEN,
    "covered": map_picture.COVERED,
    "missed": map_picture.MISSED,
    "gap": map_picture.GAP,
    "view": map_picture.VIEW,
}


@pages.record_once
def _keep_progress(state: BlueprintSetupState) -> None:
    state.app.extensions["scan progress"] = ScanProgress(state.app.extensions["station"].review)


@pages.before_request
def _start_clock() -> None:
    g.began_s = time.thread_time()


@pages.after_request
def _ask_for_rest(response: Response) -> Response:
    spent_s = time.thread_time() - g.get("began_s", time.thread_time())
    response.headers["X-Rest-Ms"] = str(round(1000 * REST_TIMES * spent_s))
    return response


def progress_values(stored: StoredSlide) -> dict[str, object]:
    """Within the snapshot in which the slide was read."""
    progress = current_app.extensions["scan progress"].of(stored)
    return {**vars(progress), "version": version_of(stored)}


def other_slide(barcode: str, scanned: str) -> str:
    message = _("You scanned %(other)s, and this is slide %(slide)s.")
    return message % {"other": scanned, "slide": barcode}


def _waiting(count: int) -> str:
    words = ngettext("%(num)d field waiting", "%(num)d fields waiting", count)
    return words % {"num": count} if count else ""


def _of_sweep(view: SweepView, barcode: str) -> dict[str, object]:
    done = view.done or 0.0
    return {
        "phase": PHASE_OF_HOLD[view.hold],
        "motorised": view.motorised,
        "fields": view.fields,
        "waiting": _waiting(view.waiting),
        "advice": _(view.advice),
        "urgent": view.urgent,
        "too_fast": view.advice in (advice.SLOW_DOWN, advice.DISK_BEHIND),
        "guidance": _(view.guidance),
        "focus": view.focus,
        "sharpness": _("Sharp") if view.in_focus else _("Not sharp"),
        "done": done,
        "percent": "" if view.done is None else _("%(share)d%%") % {"share": 100 * done},
        "notice": other_slide(barcode, view.other_barcode) if view.other_barcode else "",
    }


def _at_rest(slide_id: int) -> dict[str, object]:
    # In this order, since a slide is finished before its queue goes.
    waiting, stored = unscreened(slide_id), station().review.stored(slide_id)
    phase, failed = phase_of(stored, waiting), station().scanning.failure_of(stored.barcode)
    # One with gaps can still be resumed, and is finished all the same.
    has_ended = phase is Phase.ASIDE and stored.slide.finished and not (waiting or failed)
    return {
        "phase": phase,
        "fields": stored.fields_counted,
        "waiting": _waiting(waiting.count if waiting else 0),
        "failure": waiting.failure if waiting else "",
        "onward": url_for("review.cells", slide_id=slide_id) if has_ended else None,
    }


@pages.get("/scan/<row:slide_id>/status")
def status(slide_id: int) -> ResponseReturnValue:
    """While the slide is swept this reads none of its frames, so that advice is never late."""
    slide = station().review.slide(slide_id)
    scan = station().scanning.live(slide.barcode)
    state = _of_sweep(scan.sweep.view, slide.barcode) if scan else _at_rest(slide_id)
    return {"slide": slide.barcode, "specimen": _(SPECIMENS[slide.specimen]), **state}


@pages.get("/scan/<row:slide_id>/progress")
def progress(slide_id: int) -> ResponseReturnValue:
    """The page's changing parts, unless its `version` shows it to have them already."""
    with station().snapshot():
        stored = station().review.stored(slide_id)
        if request.args.get("version") == version_of(stored):
            return {"version": version_of(stored), "parts": {}}
        values = progress_values(stored)
    names = ("progress", "gaps", "unscreened")
    parts = {name: render_template(f"scan_{name}.html", **values) for name in names}
    return {"version": values["version"], "parts": parts}


@pages.get("/scan/<row:slide_id>/map.png")
def live_map(slide_id: int) -> Response:
    width, height = (
        int(np.clip(whole_number(request.args.get(side, "0")), *MAP_SIDES_PX))
        for side in ("width", "height")
    )
    if not (scan := station().scanning.live(station().review.slide(slide_id).barcode)):
        return Response(status=204)
    pixels, png = scan.sweep.map_picture(width, height, "whole" in request.args), io.BytesIO()
    for colour, ways in ((map_picture.MISSED, (1,)), (map_picture.GAP, (1, -1))):
        ys, xs = np.nonzero(cv2.inRange(pixels, np.array(colour), np.array(colour)))
        lines = np.any([(xs + way * ys) % HATCH_EVERY_PX == 0 for way in ways], axis=0)
        pixels[ys[lines], xs[lines]] = np.multiply(colour, HATCH_SHADE)
    Image.fromarray(pixels).save(png, "PNG", compress_level=1)
    return Response(png.getvalue(), mimetype="image/png")
