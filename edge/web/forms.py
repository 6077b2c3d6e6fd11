"""Reading what a form sent, and answering one that is refused."""

import json
import math
from enum import StrEnum
from typing import IO, TypeVar

from flask import render_template, request
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, EdgeError, NotStoredError, TooManyAttemptsError
from edge.base.i18n import _
from edge.base.typed_json import from_json
from edge.imaging.scaling import MAX_UM_PER_PX, MIN_UM_PER_PX
from edge.web.context import settings
from edge.web.plain_words import plain

Choice = TypeVar("Choice", bound=StrEnum)
Files = TypeVar("Files")


def status_of(error: EdgeError) -> int:
    statuses = {TooManyAttemptsError: 429, NotStoredError: 404, CallError: 400}
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), 500)


def refused(template: str, error: EdgeError, **values: object) -> ResponseReturnValue:
    """The form again as it was filled in, with why it was not taken."""
    return render_template(template, error=plain(str(error)), **values), status_of(error)


def choice(kind: type[Choice], field: str, complaint: str) -> Choice:
    try:
        return kind(request.form.get(field, ""))
    except ValueError as error:
        raise CallError(complaint) from error


def number(field: str) -> float:
    """With a decimal point or comma. NaN, which no range admits, if it is not a number."""
    try:
        return float(request.form.get(field, request.args.get(field, "")).replace(",", "."))
    except ValueError:
        return math.nan


def scale(field: str = "um_per_px") -> float:
    if not MIN_UM_PER_PX <= (um_per_px := number(field)) <= MAX_UM_PER_PX:
        message = _("Give the scale, from %(least)g to %(most)g µm per pixel. It is never guessed.")
        raise CallError(message % {"least": MIN_UM_PER_PX, "most": MAX_UM_PER_PX})
    return um_per_px


def sent_list(kind: type[Files], max_bytes: int) -> Files:
    """The list of files that is the request's body."""
    request.max_content_length = max_bytes
    try:
        return from_json(kind, json.loads(request.get_data()))
    except (ValueError, RecursionError) as error:
        raise CallError(_("The list of files cannot be read: load the page again.")) from error


def sent_file() -> tuple[IO[bytes], int]:
    """The file that is the request's body, and its size."""
    request.max_content_length = settings().max_upload_mb * 1_000_000
    return request.stream, request.content_length or 0
