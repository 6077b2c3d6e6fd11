"""Scanning a slide with the camera, or from uploaded images."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.base.records import Origin, Specimen
from edge.imaging.folders import SUFFIXES
from edge.store.records import StoredSlide
from edge.web.context import station
from edge.web.forms import choice, refused, scale

pages = Blueprint("scan", __name__)

UNFINISHED_SHOWN = 10
CELLS_SHOWN = 6


def _start_values() -> dict[str, object]:
    return {
        "trouble": station().microscope.trouble(),
        "calibrations": station().calibrating.calibrations(),
        "unfinished": station().scanning.unfinished(UNFINISHED_SHOWN),
    }


def _to_scan_of(barcode: str) -> ResponseReturnValue:
    return redirect(url_for(".show", slide_id=station().review.id_of(barcode)), 303)


@pages.get("/scan")
def start() -> ResponseReturnValue:
    if scan := station().microscope.live:
        return _to_scan_of(scan.barcode)
    return render_template("scan_start.html", **_start_values())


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
        return refused("scan_start.html", error, **_start_values())


def _progress(slide_id: int) -> dict[str, object]:
    """From the store, so that the page shows only what would survive a power cut."""
    with station().snapshot():
        stored = station().review.stored(slide_id)
        fields = station().review.field_ids(slide_id)
        return {
            "stored": stored,
            "field": station().review.field(fields[-1]) if fields else None,
            "cells": station().review.cells(station().review.ranking(slide_id)[:CELLS_SHOWN]),
        }


def _phase(stored: StoredSlide) -> str:
    if scan := station().scanning.live(stored.barcode):
        return "paused" if scan.sweep.view.paused else "live"
    if not stored.resumable:
        return "done"
    if stored.slide.origin is Origin.FILES:
        return "files"
    return "elsewhere" if station().scanning.is_being_scanned(stored.barcode) else "aside"


def _after_scan(stored: StoredSlide) -> ResponseReturnValue:
    if not stored.history.discarded:
        return redirect(url_for("review.cells", slide_id=stored.id), 303)
    flash(_("No picture was read, so nothing is kept, and the ID can be used again."))
    return redirect(url_for(".start"), 303)


@pages.get("/scan/<row:slide_id>")
def show(slide_id: int) -> ResponseReturnValue:
    stored = station().review.stored(slide_id)
    if (phase := _phase(stored)) == "done":
        return _after_scan(stored)
    return render_template(
        "scan.html",
        **_progress(slide_id),
        phase=phase,
        error=station().scanning.failure_of(stored.barcode),
        suffixes=sorted(SUFFIXES),
    )


@pages.get("/scan/<row:slide_id>/status")
def status(slide_id: int) -> ResponseReturnValue:
    """The page's changing parts, less those that its `fields` show it to have already."""
    stored = station().review.stored(slide_id)
    answer: dict[str, object] = {"phase": _phase(stored), "fields": stored.field_count}
    if scan := station().scanning.live(stored.barcode):
        view = scan.sweep.view
        answer |= {"advice": _(view.advice), "guidance": _(view.guidance), "focus": view.focus}
        answer["sharpness"] = _("Sharp") if view.in_focus else _("Not sharp")
    if request.args.get("fields") != str(stored.field_count):
        answer["parts"] = render_template("scan_progress.html", **_progress(slide_id))
    return answer


@pages.post("/scan/<row:slide_id>/<any(pause, resume, aside, finish):action>")
def control(slide_id: int, action: str) -> ResponseReturnValue:
    scanning, barcode = station().scanning, station().review.slide(slide_id).barcode
    if action == "finish":
        scanning.finish(barcode)
        return _after_scan(station().review.stored(slide_id))
    if action == "aside":
        scanning.put_aside(barcode)
        return redirect(url_for(".start"), 303)
    if action == "pause":
        scanning.pause(barcode)
    else:
        scanning.resume(barcode)
    return _to_scan_of(barcode)
