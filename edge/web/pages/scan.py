"""Scanning a slide with the camera, or from uploaded images."""

import shutil
import tempfile
from pathlib import Path

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

from edge.base.errors import CallError, EdgeError
from edge.base.i18n import _
from edge.base.locks import is_being_scanned
from edge.base.records import Frame, Origin, Specimen
from edge.capture.setup import Setup
from edge.imaging.folders import SUFFIXES
from edge.rules import wording
from edge.store import gallery, results
from edge.store.database import snapshot
from edge.web import uploads
from edge.web.context import db, settings, station
from edge.web.forms import choice, refused, scale

pages = Blueprint("scan", __name__)

UNFINISHED_SHOWN = 10
CELLS_SHOWN = 6


def _start_values() -> dict[str, object]:
    rig = station().rig
    return {
        "trouble": rig.trouble(),
        "calibrations": rig.calibrations(db()),
        "unfinished": gallery.unfinished(db(), UNFINISHED_SHOWN),
    }


def _to_scan_of(slide: str) -> ResponseReturnValue:
    return redirect(url_for(".show", slide_id=results.number_of(db(), slide)), 303)


@pages.get("/scan")
def start() -> ResponseReturnValue:
    if scan := station().live:
        return _to_scan_of(scan.slide)
    return render_template("scan_start.html", **_start_values())


def _setup() -> Setup:
    specimen = choice(Specimen, "specimen", _("Choose the kind of specimen."))
    if request.form.get("source") == "files":
        return Setup(scale(), specimen, Origin.FILES)
    rig = station().rig
    for calibration in rig.calibrations(db()):
        if calibration.objective == request.form.get("objective"):
            return Setup.calibrated(calibration, specimen, rig.origin)
    raise CallError(_("Choose the objective that is in use, or calibrate it first."))


@pages.post("/scan")
def begin() -> ResponseReturnValue:
    try:
        return _to_scan_of(station().begin(db(), request.form["slide"], _setup()))
    except EdgeError as error:
        return refused("scan_start.html", error, **_start_values())


def _progress(slide_id: int) -> dict[str, object]:
    """From the store, so that the page shows only what would survive a power cut."""
    with snapshot(db()) as store:
        stored = gallery.stored_slide(store, slide_id)
        fields = gallery.field_numbers(store, slide_id)
        return {
            "stored": stored,
            "field": gallery.stored_field(store, fields[-1]) if fields else None,
            "cells": gallery.stored_cells(store, gallery.ranking(store, slide_id, CELLS_SHOWN)),
        }


def _phase(stored: gallery.StoredSlide) -> str:
    if (scan := station().live) and scan.slide == stored.slide.slide:
        return "paused" if scan.sweep.view.paused else "live"
    if not stored.resumable:
        return "done"
    if stored.slide.origin is Origin.FILES:
        return "files"
    return "elsewhere" if is_being_scanned(settings().data_folder, stored.slide.slide) else "aside"


@pages.get("/scan/<row:slide_id>")
def show(slide_id: int) -> ResponseReturnValue:
    stored = gallery.stored_slide(db(), slide_id)
    if (phase := _phase(stored)) == "done":
        return redirect(url_for("review.cells", slide_id=slide_id), 303)
    return render_template(
        "scan.html",
        **_progress(slide_id),
        phase=phase,
        error=station().failure_of(stored.slide.slide),
        suffixes=sorted(SUFFIXES),
        max_image_mb=settings().max_image_mb,
    )


@pages.get("/scan/<row:slide_id>/status")
def status(slide_id: int) -> ResponseReturnValue:
    """The page's changing parts, less those that its `fields` show it to have already."""
    stored = gallery.stored_slide(db(), slide_id)
    answer: dict[str, object] = {"phase": _phase(stored), "fields": stored.field_count}
    if (scan := station().live) and scan.slide == stored.slide.slide:
        view = scan.sweep.view
        answer |= {"advice": _(view.advice), "guidance": _(view.guidance), "focus": view.focus}
        answer["sharpness"] = _("Sharp") if view.in_focus else _("Not sharp")
    if answer["phase"] == "files":
        answer["unread"] = {
            "sources": uploads.unread(db(), stored.slide.slide),
            "message": _("Not read. The slide is incomplete until this file is replaced."),
            "action": _("Replace"),
        }
    if request.args.get("fields") != str(stored.field_count):
        answer["parts"] = render_template("scan_progress.html", **_progress(slide_id))
    return answer


@pages.post("/scan/<row:slide_id>/<any(pause, resume, aside, finish):action>")
def control(slide_id: int, action: str) -> ResponseReturnValue:
    slide = gallery.stored_slide(db(), slide_id).slide.slide
    if action == "finish":
        station().finish(db(), slide)
        return redirect(url_for("review.cells", slide_id=slide_id), 303)
    if action == "aside":
        station().put_aside(slide)
        return redirect(url_for(".start"), 303)
    if action == "pause":
        station().pause(slide)
    else:
        station().resume(db(), slide)
    return _to_scan_of(slide)


def _upload_to(slide_id: int) -> uploads.Upload:
    stored = gallery.stored_slide(db(), slide_id)
    if stored.slide.origin is not Origin.FILES:
        raise CallError(_("Images cannot be added to a slide that a camera scanned."))
    results.check_resumable(db(), stored.slide.slide)
    return uploads.Upload(stored.slide.slide, request.args["name"], request.args.get("replaces"))


def _answer(frame: Frame) -> ResponseReturnValue:
    said = f"{_(wording.STATUSES[frame.status])}. {_(frame.reason or '')}".strip()
    return {"screened": frame.reason is None, "message": said}


def _why_missing(size_bytes: int) -> str:
    if size_bytes > (most := settings().max_image_mb) * 1_000_000:
        return _("That is more than the %(most)g MB that this page takes.") % {"most": most}
    return _("The file did not arrive.")


@pages.post("/scan/<row:slide_id>/image")
def upload(slide_id: int) -> ResponseReturnValue:
    """One image a request, answered once it, or the failure to read it, is durable."""
    sent = _upload_to(slide_id)
    request.max_content_length = settings().max_image_mb * 1_000_000
    try:
        with tempfile.TemporaryDirectory(dir=settings().spool) as folder:
            # The sender's name for the file is text in the store, and never a path here.
            with (path := Path(folder) / "upload").open("wb") as file:
                shutil.copyfileobj(request.stream, file)
            return _answer(uploads.screen(db(), station(), sent, path))
    except (RequestEntityTooLarge, ClientDisconnected):
        reason = _why_missing(request.content_length or 0)
    except (EdgeError, OSError) as error:
        reason = str(error)
    return _answer(uploads.record_unread(db(), settings().data_folder, sent, reason))


@pages.post("/scan/<row:slide_id>/image/unsent")
def unsent(slide_id: int) -> ResponseReturnValue:
    """The browser's word that it could not deliver a file of `size` bytes."""
    sent, reason = _upload_to(slide_id), _why_missing(request.args.get("size", 0, type=int))
    return _answer(uploads.record_unread(db(), settings().data_folder, sent, reason))
