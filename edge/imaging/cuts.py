"""What a bundle's members are shown of a frame, shaped as the pictures that they learnt from."""

import math
from dataclasses import dataclass

import numpy as np

from edge.imaging.cell_boxes import cell_boxes
from edge.imaging.crops import crop_nucleus, window
from edge.imaging.pixels import Pixels

# A frame that is this much larger or smaller than the members' fields is still one field.
FIELD_TOLERANCE = 0.15


@dataclass(frozen=True)
class CellShape:
    """The box around the whole cell, with sides in this range, and made `square` or not."""

    least_um: float = 10.0
    most_um: float = 90.0
    square: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.least_um <= self.most_um <= 200:
            raise ValueError("the size of its cells is out of range")


@dataclass(frozen=True)
class FieldSize:
    """The whole field that a nucleus lies in. A larger frame is divided into such fields."""

    width_um: float
    height_um: float

    def __post_init__(self) -> None:
        if not all(50 <= side <= 5000 for side in (self.width_um, self.height_um)):
            raise ValueError("the size of its fields is out of range")

    def boxes(self, width: int, height: int, um_per_px: float) -> np.ndarray:
        """Left, top, width and height of each field of a frame, (n, 4)."""
        across = _spans(width, round(self.width_um / um_per_px))
        down = _spans(height, round(self.height_um / um_per_px))
        return np.array([(x, y, wide, high) for y, high in down for x, wide in across])


Cut = float | CellShape | FieldSize
"""A number is the side, in µm, of a square around the nucleus."""


def _spans(length: int, side: int) -> list[tuple[int, int]]:
    if length < (1 - FIELD_TOLERANCE) * side:
        return [((length - side) // 2, side)]
    count = math.ceil(length / side - FIELD_TOLERANCE)
    side = length if count == 1 else max(side, math.ceil(length / count))
    return [(round(start), side) for start in np.linspace(0, length - side, count).tolist()]


def field_of(boxes: np.ndarray, nuclei: np.ndarray) -> np.ndarray:
    """For each x, y, the field whose middle is nearest."""
    middles = boxes[:, :2] + boxes[:, 2:] / 2
    return np.asarray(np.linalg.norm(nuclei[:, None] - middles, axis=2).argmin(axis=1))


def _whole_cells(
    pixels: Pixels, nuclei: np.ndarray, um_per_px: float, shape: CellShape
) -> list[Pixels]:
    boxes = cell_boxes(pixels, nuclei, um_per_px)
    sides = np.clip(
        boxes[:, 2:] - boxes[:, :2], shape.least_um / um_per_px, shape.most_um / um_per_px
    )
    if shape.square:
        sides[:] = sides.max(axis=1, keepdims=True)
    corners = (boxes[:, :2] + boxes[:, 2:] - sides) / 2
    return [
        window(pixels, *box) for box in np.hstack([corners, sides]).round().astype(int).tolist()
    ]


def cut_out(pixels: Pixels, nuclei: np.ndarray, um_per_px: float, cut: Cut) -> list[Pixels]:
    """A picture for each x, y. Those of one field are the same object."""
    if isinstance(cut, CellShape):
        return _whole_cells(pixels, nuclei, um_per_px, cut)
    if isinstance(cut, FieldSize):
        boxes = cut.boxes(pixels.shape[1], pixels.shape[0], um_per_px)
        places = field_of(boxes, nuclei).tolist()
        fields = {at: window(pixels, *boxes[at].tolist()) for at in set(places)}
        return [fields[at] for at in places]
    return [crop_nucleus(pixels, x, y, cut, um_per_px) for x, y in nuclei.tolist()]
