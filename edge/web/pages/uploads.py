"""Taking a slide's images from a browser."""

import shutil
import tempfile
from pathlib import Path

from flask import Blueprint, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import ClientDisconnected, RequestEntityTooLarge

from edge.base.errors import EdgeError
from edge.base.i18n import _
from edge.base.records import Frame
from edge.rules import wording
from edge.scanning.uploads import Upload
from edge.web.context import settings, station

pages = Blueprint("uploads", __name__)


def _upload_to(slide_id: int) -> Upload:
    station().scanning.uploads.check_open(slide_id)
    return Upload(request.args["name"], request.args.get("replaces"))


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
            return _answer(station().scanning.uploads.add(slide_id, sent, path))
    except (RequestEntityTooLarge, ClientDisconnected):
        reason = _why_missing(request.content_length or 0)
    except (EdgeError, OSError) as error:
        reason = str(error)
    return _answer(station().scanning.uploads.add_missing(slide_id, sent, reason))


@pages.post("/scan/<row:slide_id>/image/unsent")
def unsent(slide_id: int) -> ResponseReturnValue:
    """The browser's word that it could not deliver a file of `size` bytes."""
    sent, reason = _upload_to(slide_id), _why_missing(request.args.get("size", 0, type=int))
    return _answer(station().scanning.uploads.add_missing(slide_id, sent, reason))
