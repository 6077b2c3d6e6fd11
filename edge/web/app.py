"""The Flask application, and the one place where a failure becomes a page."""

import hashlib
from contextlib import suppress
from pathlib import Path

from flask import Flask, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import FileSystemLoader
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge
from werkzeug.routing import IntegerConverter

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.rules.diagnosis_wording import entry_text
from edge.station import reference_wording
from edge.station.station import Station
from edge.store.spool import remove_abandoned
from edge.transfer.templating import TEMPLATES, equip
from edge.web import context, guard
from edge.web.cell_lists import CellConverter
from edge.web.forms import status_of
from edge.web.pages import (
    access,
    archived,
    batches,
    calibrate,
    correct,
    diagnoses,
    fields,
    first_run,
    glass,
    keys,
    language,
    learning,
    phones,
    pictures,
    quality,
    report,
    review,
    scan,
    second_reads,
    sign,
    slide_map,
    stage,
    system,
    transfer,
    upkeep,
    uploads,
    worklist,
)
from edge.web.plain_words import plain
from edge.web.settings import Settings
from edge.web.way_back import way_back

PAGES = (
    access, archived, batches, calibrate, correct, diagnoses, fields, first_run, glass, keys,
    language, learning, phones, pictures, quality, report, review, scan, second_reads, sign,
    slide_map, stage, system, transfer, upkeep, uploads, worklist,
)  # fmt: skip


class _Row(IntegerConverter):
    regex = context.ROW_NUMBER


class _Step(IntegerConverter):
    """A number that may be below 0."""

    regex = f"-?{context.ROW_NUMBER}"


def create_app(settings: Settings, station: Station) -> Flask:
    app = Flask(__name__)
    app.jinja_loader = FileSystemLoader([Path(__file__).with_name("templates"), TEMPLATES])
    app.secret_key = key = station.people.cookie_key()
    with suppress(OSError):  # Results on a read-only disk can still be looked at.
        settings.spool.mkdir(mode=0o700, exist_ok=True)
        remove_abandoned(settings.data_folder)
    app.config.update(
        MAX_CONTENT_LENGTH=guard.MAX_FORM_BYTES,
        # Browsers share cookies between ports, and two stores may be served on one machine.
        SESSION_COOKIE_NAME=f"edge-screen-{hashlib.sha256(key).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Strict",
    )
    app.extensions |= {"settings": settings, "station": station}
    app.url_map.converters.update(row=_Row, step=_Step, cell=CellConverter)
    equip(app.jinja_env).globals.update(
        csrf_token=guard.csrf_token,
        needs_login=guard.needs_login,
        reference_words=reference_wording,
        station=station,
        settings=settings,
    )
    app.jinja_env.filters |= {"plain": plain, "diagnosis_entry": entry_text}
    language.offer_languages(app, station)
    app.before_request(guard.check_request)  # Before any page's own.
    for module in PAGES:
        app.register_blueprint(module.pages)
    app.after_request(guard.add_headers)
    app.teardown_request(context.end_request)
    for kind in (HTTPException, EdgeError, OSError):
        app.register_error_handler(kind, _explain)
    return app


def _explain(error: Exception) -> ResponseReturnValue:
    status, message = 500, _("Something went wrong. What was stored before is safe.")
    if isinstance(error, EdgeError):
        status, message = status_of(error), plain(str(error))
    elif isinstance(error, OSError):
        message = _("A file cannot be used (%(why)s).") % {"why": error.strerror or error}
    elif isinstance(error, NotFound):
        status, message = 404, _("There is no such page.")
    elif isinstance(error, RequestEntityTooLarge):
        limit = {"most": (request.max_content_length or 0) / 1e6}
        status, message = 413, _("That is more than the %(most)g MB that this page takes.") % limit
    elif isinstance(error, HTTPException) and error.code and error.code < 500:
        status, message = error.code, _("That did not work: go back, and try again.")
        # Werkzeug's own descriptions speak of methods, keys and proxies.
        if error.description != type(error).description and not isinstance(error, KeyError):
            message = error.description or message
    if request.accept_mimetypes.best == "application/json":
        return {"error": message}, status
    return render_template("error.html", error=message, back=way_back()), status
