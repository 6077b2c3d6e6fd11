"""The steps of the slider by which a reviewer focuses through a cell."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from edge.base.i18n import _
from edge.store.slide_record import FocalPlane


@dataclass(frozen=True)
class FocusStep:
    """It shows a `plane` by its number, or else the picture that the models judged."""

    name: str
    plane: int | None = None
    width_um: float = 0
    height_um: float = 0


def focus_steps(planes: Sequence[FocalPlane]) -> list[FocusStep]:
    """The lowest first, and none for a cell that has no planes."""
    steps = []
    for number, plane in enumerate(planes):
        with Image.open(io.BytesIO(plane.jpeg), formats=["JPEG"]) as picture:
            size_um = (side * plane.um_per_px for side in picture.size)
        steps.append(FocusStep(f"{plane.offset_um:+.1f} µm", number, *size_um))
    if steps:
        steps.insert(sum(plane.offset_um < 0 for plane in planes), FocusStep(_("As scanned")))
    return steps
