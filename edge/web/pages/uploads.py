"""Taking a slide's images from a browser, which lists them all before it sends the first."""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, NoRoomError
from edge.base.faults import FrameFault
from edge.base.i18n import _
from edge.base.records import Frame, Status
from edge.imaging.folders import is_hidden
from edge.rules import wording
from edge.rules.chosen_files import ChosenFile
from edge.scanning.uploads import MAX_NAME_LENGTH, Upload, file_name
from edge.station.file_jobs import FileJob
from edge.station.uploading import MAX_MISSING, too_many_files
from edge.web.context import station
from edge.web.forms import sent_file, sent_list
from edge.web.plain_words import plain

pages = Blueprint("uploads", __name__)

# A letter takes up to four bytes, and the rest of a file's entry under a hundred.
MAX_LIST_BYTES = MAX_MISSING * (4 * MAX_NAME_LENGTH + 100)
# On this, as on any of the server's own failures, the page sends the file again by itself.
TRY_AGAIN = 503


@pages.app_template_global()
def upload_limit() -> tuple[int, str]:
    return MAX_MISSING, too_many_files()


@pages.get("/scan/<row:slide_id>/files")
def files(slide_id: int) -> ResponseReturnValue:
    """The lists of files, unless the browser has `seen` them as they are."""
    uploads = station().scanning.uploads
    answer: dict[str, object] = {"wait": uploads.reason_to_wait(slide_id)}
    if (job := station().scanning.jobs.latest) and job.slide_id == slide_id:
        answer["job"] = _state_of(job)
    answer["version"] = uploads.version(slide_id)
    if request.args.get("seen") != answer["version"]:
        now = uploads.files(slide_id)
        answer["version"] = now.version
        for part in ("count", "missing", "finish"):
            answer[part] = render_template(f"uploads_{part}.html", files=now)
    return answer


@pages.post("/scan/<row:slide_id>/files")
def choose(slide_id: int) -> ResponseReturnValue:
    chosen = sent_list(tuple[ChosenFile, ...], MAX_LIST_BYTES)
    return {"wanted": station().scanning.uploads.choose(slide_id, chosen)}


@pages.post("/scan/<row:slide_id>/files/<any(dismiss, back):action>")
def correct(slide_id: int, action: str) -> ResponseReturnValue:
    uploads, source = station().scanning.uploads, request.form["source"]
    by = g.person.name if g.person else None
    if action == "dismiss":
        uploads.dismiss(slide_id, source, request.form.get("reason", ""), by)
    else:
        uploads.take_back(slide_id, source, by)
    return {}


@pages.post("/scan/<row:slide_id>/image")
def upload(slide_id: int) -> ResponseReturnValue:
    """One image a request, answered once it, or the failure to decode it, is durable.

    For a whole slide or a video, the answer is the number of the job that screens it.
    """
    uploads = station().scanning.uploads
    uploads.check_open(slide_id)
    sent = Upload(request.args["name"], request.args.get("replaces"))
    if is_hidden(file_name(sent.name)):
        return {"sound": False, "message": _("Skipped: a hidden or system file.")}
    if why := uploads.reason_to_wait(slide_id):
        return {"error": why}, TRY_AGAIN
    try:
        frame = uploads.receive(slide_id, sent, *sent_file())
    except NoRoomError as error:
        return {"sound": False, "message": plain(str(error))}
    except CallError as error:  # The rig or the slide is busy, which is no fault of the file.
        return {"error": _(str(error))}, TRY_AGAIN
    if isinstance(frame, FileJob):
        return {"job": frame.number}
    if sent.replaces and sent.replaces in uploads.unread(slide_id):
        still = _("%(file)s is still missing.") % {"file": sent.replaces}
        why = _refusal_of_replacement(frame, slide_id, sent.replaces)
        return {"sound": False, "message": f"{why} {still}"}
    return {"sound": _is_sound(frame), "message": said_of(frame)}


@pages.post("/scan/<row:slide_id>/files/stop")
def stop(slide_id: int) -> ResponseReturnValue:
    if (job := station().scanning.jobs.running) and job.slide_id == slide_id:
        station().scanning.jobs.stop(job.number)
    return {}


def _state_of(job: FileJob) -> dict[str, object]:
    state = {"number": job.number, "name": job.name, "done": job.done, "running": job.running}
    if job.running:
        return state
    sound = job.frame is not None and _is_sound(job.frame)
    return state | {
        "sound": sound,
        "message": said_of(job.frame) if job.frame else plain(job.failure or ""),
    }


def _is_sound(frame: Frame) -> bool:
    sound = None, FrameFault.ALREADY_SEEN, FrameFault.NOTHING_MORE
    return not frame.withdrawn and frame.fault in sound


def _refusal_of_replacement(frame: Frame, slide_id: int, source: str) -> str:
    if not _is_sound(frame):
        return said_of(frame)
    if station().scanning.uploads.holds_many_fields(slide_id, source):
        return _("One picture cannot take the place of a video or a whole slide.")
    return _("This shows the field of another file.")


def said_of(frame: Frame) -> str:
    if frame.withdrawn:
        if frame.status is Status.UNREADABLE:
            return _("This file has been dismissed.")
        return _("This picture has been withdrawn from the slide, and does not count.")
    if frame.gap and frame.fault:
        said = _("A gap.")
        if frame.status is Status.SCREENED:  # The advice for a rejected one begins with its fault.
            said = _("A gap, %(fault)s.") % {"fault": _(wording.FAULTS[frame.fault])}
        remedy = _("Add a new picture of it to close the gap.")
        return f"{said} {wording.reason_text(frame.reason)} {remedy}"
    if frame.fault is FrameFault.NOTHING_MORE:
        return _("Screened to its end.")
    status = _(wording.STATUSES[frame.status])
    if frame.fault is FrameFault.ALREADY_SEEN:  # Its usual advice is for someone at the stage.
        return f"{status}. {frame.detail or _('It counts once.')}"
    return f"{status}. {wording.reason_text(frame.reason)}".strip()
