"""Slides of plainly coloured fields, whose map can be read by its colours."""

import numpy as np

from benchmarks.stored_slides import cell_of
from edge.base.faults import FrameFault
from edge.base.records import Frame, Status
from edge.imaging.field_pictures import FieldPicture
from edge.imaging.jpeg import jpeg_of
from edge.imaging.registration.positions import FieldPosition
from edge.imaging.review_crops import ReviewCrop
from edge.rules.tally import Effect
from edge.store.slide_record import FieldRecord, FrameRecord

RED, GREEN, BLUE = (220, 60, 60), (60, 220, 60), (60, 60, 220)


def field(bundle, colour, position=None, cells=(), effect=None):
    """200 by 100 µm. Each cell is x and y in µm, a label and an abnormality."""
    jpeg = jpeg_of(np.full((100, 200, 3), colour, np.uint8), 90)
    found = tuple(cell_of(bundle, 4 * x, 4 * y, *verdict) for x, y, *verdict in cells)
    kept = FieldRecord(
        FieldPicture(800, 400, 200, 100, 1.0, jpeg),
        (ReviewCrop(jpeg, 0.25),) * len(found),
        position or FieldPosition(),
        None,
    )
    return FrameRecord(Frame("drawn", Status.SCREENED, found), None, kept, effect)


def gap(bundle, colour, position=None):
    kept = field(bundle, colour, position).field
    return FrameRecord(Frame.set_aside("drawn", FrameFault.BLURRED), None, kept, Effect(gap=True))


def at(x_um, y_um):
    return FieldPosition((), x_um, y_um)
