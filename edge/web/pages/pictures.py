"""The pictures that pages show."""

import io

from flask import Blueprint, Response, abort, request
from PIL import Image

from edge.imaging.pixels import Pixels
from edge.rules.marks import CellKey
from edge.transfer.cell_pictures import SURROUNDINGS_UM
from edge.web.context import station

pages = Blueprint("pictures", __name__)

LIVE_WIDTH_PX = 640


def _live(pixels: Pixels | None) -> Response:
    if pixels is None:
        return Response(status=204)
    picture, jpeg = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((LIVE_WIDTH_PX, LIVE_WIDTH_PX))
    picture.save(jpeg, "JPEG", quality=80)
    return Response(jpeg.getvalue(), mimetype="image/jpeg")


@pages.get("/cells/<cell:cell_id>.jpg")
def crop(cell_id: CellKey) -> Response:
    return Response(station().review.cell_picture(cell_id), mimetype="image/jpeg")


@pages.get("/cells/<cell:cell_id>/surroundings.jpg")
def surroundings(cell_id: CellKey) -> Response:
    return Response(station().review.cell_picture(cell_id, SURROUNDINGS_UM), mimetype="image/jpeg")


@pages.get("/cells/<cell:cell_id>/judged.jpg")
def judged(cell_id: CellKey) -> Response:
    return Response(station().review.judged_picture(cell_id), mimetype="image/jpeg")


@pages.get("/cells/<cell:cell_id>/planes/<row:number>.jpg")
def plane(cell_id: CellKey, number: int) -> Response:
    planes = station().review.focal_planes(cell_id)
    if number >= len(planes):
        abort(404)
    return Response(planes[number].jpeg, mimetype="image/jpeg")


@pages.get("/fields/<row:field_id>.jpg")
def field(field_id: int) -> Response:
    return Response(station().review.field_picture(field_id), mimetype="image/jpeg")


@pages.get("/scan/live.jpg")
def sweep() -> Response:
    scan = station().microscope.live
    return _live(scan.sweep.view.preview if scan else None)


@pages.post("/calibrate/live.jpg")
def viewfinder() -> Response:
    """A POST, because it switches the camera on."""
    return _live(station().microscope.look(at_micrometer="micrometer" in request.args))
