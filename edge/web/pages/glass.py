"""Find on the glass: the live view, with an arrow to a stored cell and then a ring around it."""

import base64
import math
from http import HTTPStatus

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.base.i18n import _, ngettext
from edge.capture.practice import PracticeRig
from edge.capture.put_back import PracticeSlide
from edge.imaging.jpeg import jpeg_of
from edge.imaging.review_crops import WHOLE_CELL_UM
from edge.imaging.scaling import rescale
from edge.rules.marks import CellKey
from edge.station.finding import SearchEndedError, SearchView
from edge.web.cell_lists import CellList
from edge.web.context import station
from edge.web.forms import number
from edge.web.pages.pictures import LIVE_WIDTH_PX
from edge.web.pages.review import FROM_MAP, came_from_map
from edge.web.plain_words import plain
from edge.web.steps import neighbours, place_in

pages = Blueprint("glass", __name__)

LIVE_QUALITY = 80
# About the depth of focus at 40×.
FOCUS_STEP_UM = 2
# The practice hand goes no farther for one tap.
MAX_PUSH_UM = 1000


@pages.get("/cells/<cell:cell_id>/glass")
def show(cell_id: CellKey) -> str:
    """Its script switches the camera on, since a GET must not."""
    listed, review, finding = CellList.of_request(), station().review, station().finding
    with station().snapshot():
        (found,) = review.cells([cell_id])
        stored = review.stored(found.slide_id)
        order = listed.cells(review.gallery(stored.id), review.marks(stored.id))
    objectives, chosen = finding.objectives(), request.args.get("objective")
    chosen = chosen if chosen in objectives else None
    origin = FROM_MAP if came_from_map() else {}
    return render_template(
        "glass.html",
        **neighbours(order, cell_id),
        stored=stored,
        found=found,
        rank=place_in(order, cell_id),
        total=len(order),
        back=listed.url("review.cell", cell_id=cell_id, **origin),
        glass_of=lambda cell: listed.url(".show", cell_id=cell, objective=chosen),
        start=url_for(".start", cell_id=cell_id),
        objectives=objectives,
        objective=chosen or finding.usual_objective(stored.id),
        practice=isinstance(station().microscope.rig, PracticeRig),
        side_um=WHOLE_CELL_UM,
        focus_step_um=FOCUS_STEP_UM,
    )


@pages.post("/cells/<cell:cell_id>/glass")
def start(cell_id: CellKey) -> ResponseReturnValue:
    return {"token": station().finding.start(cell_id, request.form.get("objective"))}


@pages.errorhandler(SearchEndedError)
def _ended(error: SearchEndedError) -> ResponseReturnValue:
    return {"error": plain(str(error))}, HTTPStatus.CONFLICT


def _distance(um: float) -> str:
    if um < 995:
        return _("%(um)d µm") % {"um": round(um, -1)}
    return _("%(mm).1f mm") % {"mm": um / 1000}


def _notice(view: SearchView) -> str:
    if view.own_damaged:
        return _("The picture of this cell's field is damaged, so the cell cannot be confirmed.")
    if view.notice or not view.damaged:
        return plain(view.notice or "")
    return ngettext(
        "%(count)d picture of this slide is damaged, and cannot be recognised.",
        "%(count)d pictures of this slide are damaged, and cannot be recognised.",
        view.damaged,
    ) % {"count": view.damaged}


@pages.post("/glass/look")
def look() -> ResponseReturnValue:
    """The picture comes with what is drawn on it, so that the two are of one moment."""
    view = station().finding.look(request.form["token"])
    guidance, picture = view.guidance, None
    if (pixels := guidance.picture) is not None and guidance.size_um:
        jpeg = jpeg_of(rescale(pixels, min(1, LIVE_WIDTH_PX / pixels.shape[1])), LIVE_QUALITY)
        picture = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    away = guidance.away_um
    return {
        "step": guidance.step.name.lower(),
        "words": _(guidance.step.value) % {"slide": view.barcode},
        "picture": picture,
        "size": [guidance.size_um.real, guidance.size_um.imag],
        "away": None if away is None else [round(away.real, 1), round(away.imag, 1)],
        "distance": "" if away is None else _distance(abs(away)),
        "degrees": round(guidance.degrees),
        "read": view.read_share,
        "driving": view.is_driving,
        "notice": _notice(view),
    }


@pages.post("/glass/drive")
def drive() -> ResponseReturnValue:
    station().finding.drive(request.form["token"])
    return {}


@pages.post("/glass/stop")
def stop() -> ResponseReturnValue:
    """The button stops whatever moves the stage. A page that is left stops only its own drive."""
    station().finding.stop(token := request.form.get("token"))
    if token is None:
        station().stage.stop()
    return {}


def _practice_slide() -> PracticeSlide:
    if not (isinstance(rig := station().microscope.rig, PracticeRig) and rig.put_back):
        abort(404)
    return rig.put_back


@pages.post("/glass/practice/<any(push, turn, swap):action>")
def practise(action: str) -> ResponseReturnValue:
    """The simulated hand moves the slide, turns it end for end, or puts another on."""
    slide = _practice_slide()
    if action == "push":
        if not math.hypot(x := number("x"), y := number("y")) <= MAX_PUSH_UM:
            abort(400)
        slide.push(complex(x, y))
    else:
        slide.put_on(slide.turned ^ (action == "turn"), slide.swapped ^ (action == "swap"))
    return {}
