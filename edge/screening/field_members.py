"""Screening with members that classify whole fields. Each nucleus takes its field's verdict."""

from collections.abc import Sequence

import numpy as np

from edge.imaging.crops import window
from edge.imaging.cuts import FieldSize, field_of
from edge.imaging.pixels import Pixels
from edge.imaging.stain import Stain

# A field has material if this share of it is this much darker than glass.
STAINED_SHARE, STAINED_BELOW = 0.03, 0.8


def fields_without_nuclei(
    pixels: Pixels, nuclei: np.ndarray, um_per_px: float, size: FieldSize, stain: Stain
) -> np.ndarray:
    """The middle of each that has material, (n, 2). A crowded lesion may show no nucleus."""
    boxes = size.boxes(pixels.shape[1], pixels.shape[0], um_per_px)
    middles = [
        box[:2] + box[2:] // 2
        for box in np.delete(boxes, field_of(boxes, nuclei), axis=0)
        if _has_material(window(pixels, *box.tolist()), stain)
    ]
    return np.array(middles, np.intp).reshape(-1, 2)


def _has_material(field: Pixels, stain: Stain) -> bool:
    light = (field[::8, ::8] / stain.white).mean(axis=2)
    return bool(np.mean(light < STAINED_BELOW) > STAINED_SHARE)


def distinct(pictures: Sequence[Pixels]) -> tuple[list[Pixels], list[int]]:
    """Each object among them once, and for every one its place among those."""
    once = {id(picture): picture for picture in pictures}
    places = {key: at for at, key in enumerate(once)}
    return [*once.values()], [places[id(picture)] for picture in pictures]
