"""Reading a signed slide a second time, or a reference slide, blind."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.errors import CallError, StoreError
from edge.base.i18n import _, ngettext
from edge.rules import bethesda, second_read_wording
from edge.rules.bethesda_wording import headline
from edge.rules.diagnosis_wording import BASES, IN_TISSUE, known_name
from edge.rules.second_reads import BlindRead
from edge.rules.signing import MarkedCellsError
from edge.web import blind
from edge.web.context import page_number, station, whole_number
from edge.web.forms import refused
from edge.web.pages.review import slide_values
from edge.web.pages.sign import LIMITS, graver_values, reviewers, sent_statement
from edge.web.reads_shown import reads_shown
from edge.web.shown import shown

pages = Blueprint("second_reads", __name__)
pages.before_app_request(blind.hold_back)

_SLIDE = "/slides/<row:slide_id>/second-read"


@pages.app_context_processor
def _words() -> dict[str, object]:
    known = {"name": known_name, "bases": BASES, "in_tissue": IN_TISSUE}
    return {"read_words": second_read_wording, "known_words": known}


def _to(endpoint: str, slide_id: int | None = None) -> ResponseReturnValue:
    return redirect(url_for(endpoint, slide_id=slide_id), 303)


def _who() -> tuple[str, str]:
    return request.form["reviewer"], request.form["pin"]


def _queue_values(reference: bool = False) -> dict[str, object]:
    reading, number = station().second_reading, page_number()
    with station().snapshot():
        page = reading.reference_slides(number) if reference else reading.queue(number)
        summaries = (station().review.summary(entry.id) for entry in page.entries if reference)
        return {
            "page": page,
            "number": number,
            "reference": reference,
            "readers": {s.stored.id: [r.reader for r in s.rereading.reads] for s in summaries},
            "due": reading.due(),
            "counts": station().review.counts(),
            "reviewers": reviewers(),
            "limits": LIMITS,
        }


@pages.get("/second-reads")
def queue() -> str:
    blind.veil()
    return render_template("second_reads.html", **_queue_values())


@pages.get("/second-reads/reference")
def reference_slides() -> str:
    blind.veil()
    return render_template("second_reads.html", **_queue_values(reference=True))


@pages.post("/second-reads")
def call_off_all() -> ResponseReturnValue:
    """Those that the page had, and none that was drawn since."""
    slides = [*map(whole_number, request.form["slides"].split())]
    try:
        count = station().second_reading.call_off(slides, request.form["reason"], *_who())
    except CallError as error:
        return refused("second_reads.html", error, **_queue_values())
    message = ngettext(
        "%(num)d second read is called off.", "%(num)d second reads are called off.", count
    )
    flash(message % {"num": count})
    return _to(".queue")


def _start_values(slide_id: int) -> dict[str, object]:
    summary = station().review.summary(slide_id)
    return {
        "stored": summary.stored,
        "reference": bool(summary.reference),
        "awaited": summary.rereading.awaited(summary.standing),
        "reviewers": reviewers(),
    }


@pages.get(f"{_SLIDE}/start")
def start(slide_id: int) -> ResponseReturnValue:
    values = _start_values(slide_id)
    if not (values["reference"] or values["awaited"]):
        return _to(".show", slide_id)
    return render_template("second_read_start.html", **values)


@pages.post(f"{_SLIDE}/start")
def begin(slide_id: int) -> ResponseReturnValue:
    try:
        if blind.was_unveiled(slide_id):
            message = _(
                "Its result was just shown here. If you did not see it, start from the list."
            )
            raise CallError(message)
        blind.begin(slide_id, station().second_reading.begin(slide_id, *_who()))
    except CallError as error:
        return refused("second_read_start.html", error, **_start_values(slide_id))
    return _to("review.cells", slide_id)


@pages.post(f"{_SLIDE}/unveil")
def unveil(slide_id: int) -> ResponseReturnValue:
    blind.unveil(slide_id)
    return _to("review.cells", slide_id)


@pages.get("/second-reads/under-way")
def under_way() -> ResponseReturnValue:
    if (reading := blind.under_way()) is None:
        return _to(".queue")
    barcode = station().second_reading.name_of(reading.slide_id)
    return render_template("second_read_under_way.html", reading=reading, barcode=barcode)


@pages.post(f"{_SLIDE}/leave")
def leave(slide_id: int) -> ResponseReturnValue:
    if blind.reader_of(slide_id):
        blind.put_aside(slide_id)
        flash(_("The blind read is put aside. Its marks are kept for the same reader."))
    return _to(".queue")


def _form_values(slide_id: int, reader: str) -> dict[str, object]:
    with station().snapshot():
        return {
            **slide_values(slide_id),
            "form": request.form,
            "sent_back": request.method == "POST",
            # The browser keeps each form under this, and the first reader's must not be found.
            "amends": f"blind {reader}",
            "version": station().second_reading.version(slide_id, reader),
            "reviewers": [reader],
            "unseen": station().review.gallery(slide_id).still_to_see(shown()),
            "terms": bethesda,
            "limits": LIMITS,
        }


@pages.get(f"{_SLIDE}/reading")
def form(slide_id: int) -> ResponseReturnValue:
    if (reader := blind.reader_of(slide_id)) is None:
        return _to(".start", slide_id)
    return render_template("sign.html", **_form_values(slide_id, reader))


@pages.post(f"{_SLIDE}/reading")
def finish(slide_id: int) -> ResponseReturnValue:
    sent = request.form
    if (reader := blind.reader_of(slide_id)) is None or reader != sent["reviewer"]:
        flash(_("That blind read is no longer open on this screen, so nothing was added."), "error")
        return _to(".start", slide_id)
    try:
        statement, confirmed = sent_statement()
        read = station().second_reading.finish(
            slide_id, statement, reader, sent["pin"], sent["version"], shown(), confirmed
        )
    except (CallError, StoreError) as error:
        graver = graver_values(error) if isinstance(error, MarkedCellsError) else {}
        error.args = (_("Nothing was signed. %(why)s") % {"why": error},)
        return refused("sign.html", error, **_form_values(slide_id, reader), **graver)
    blind.end()
    return _told(slide_id, read)


def _told(slide_id: int, read: BlindRead) -> ResponseReturnValue:
    summary = station().review.summary(slide_id)
    if known := summary.reference:
        message = _("You read %(slide)s as %(result)s. Its known diagnosis is %(known)s.")
        said = {"slide": summary.slide.barcode, "result": headline(read.statement)}
        flash(message % {**said, "known": known_name(known, summary.stored.known.basis)})
        return _to(".reference_slides")
    blind.unveil(slide_id)
    flash(_("Your reading is on record."))
    return _to(".show", slide_id)


def _values(slide_id: int) -> dict[str, object]:
    with station().snapshot():
        values = slide_values(slide_id)
        reads = reads_shown(values["summary"])
        return {**values, "reads": reads, "reviewers": reviewers(), "limits": LIMITS}


@pages.get(_SLIDE)
def show(slide_id: int) -> str:
    return render_template("second_read.html", **_values(slide_id))


@pages.post(_SLIDE)
def send_or_call_off(slide_id: int) -> ResponseReturnValue:
    reading = station().second_reading
    blind.unveil(slide_id)
    try:
        if "reason" in request.form:
            reading.call_off([slide_id], request.form["reason"], *_who())
        else:
            reading.send(slide_id, *_who())
    except CallError as error:
        return refused("second_read.html", error, **_values(slide_id))
    return _to(".show", slide_id)
