"""A cell's picture as a person should see it."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from edge.imaging.field_pictures import FieldPicture
from edge.imaging.jpeg import picture_in
from edge.imaging.review_crops import ReviewCrop

OUTSIDE_THE_FIELD = (205, 210, 214)

Patch = tuple[int, int, ReviewCrop]
"""A stored crop, and the pixel of the source image that it is centred on."""


def _paste(
    onto: Image.Image,
    patches: Iterable[Patch],
    origin: tuple[float, float],
    zoom: float,
    um_per_px: float,
) -> None:
    for x, y, crop in patches:
        if side := round(crop.side_um / um_per_px):
            corner = (
                round(origin[0] + x * zoom) - side // 2,
                round(origin[1] + y * zoom) - side // 2,
            )
            onto.paste(picture_in(crop.jpeg).resize((side, side), Image.Resampling.LANCZOS), corner)


def restored_field(
    field: FieldPicture, patches: Iterable[Patch], zoom: float, um_per_px: float
) -> Image.Image:
    """The whole source image, enlarged by `zoom` to `um_per_px`, as sharp as the store has it."""
    size = round(field.source_width * zoom), round(field.source_height * zoom)
    whole = picture_in(field.jpeg).resize(size, Image.Resampling.BICUBIC)
    _paste(whole, patches, (0, 0), zoom, um_per_px)
    return whole


def shown_crop(
    source_size: tuple[int, int],
    field: FieldPicture | None,
    patches: Iterable[Patch],
    centre: tuple[int, int],
    side_px: int,
    zoom: float,
    um_per_px: float,
) -> Image.Image:
    """A square around a pixel of the source image: the field, with the sharper patches over it.

    The source is enlarged by `zoom`, to `um_per_px`. It is grey past the field's edges: stored
    crops are mirrored there, and a person would take the mirror image for a second nucleus.
    """
    # In whole pixels: half a pixel off, a picture that needs no resizing would be blurred.
    left, top = (side_px // 2 - at * zoom for at in centre)
    square = Image.new("RGB", (side_px, side_px), OUTSIDE_THE_FIELD)
    edges = left, top, left + source_size[0] * zoom, top + source_size[1] * zoom
    x0, y0, x1, y1 = (min(max(round(edge), 0), side_px) for edge in edges)
    if field and x0 < x1 and y0 < y1:
        shrunk = field.width / field.source_width / zoom
        wanted = np.multiply((x0 - left, y0 - top, x1 - left, y1 - top), shrunk)
        picture = picture_in(field.jpeg)
        a, b, c, d = wanted.clip(0, picture.size * 2).tolist()
        part = picture.resize((x1 - x0, y1 - y0), Image.Resampling.LANCZOS, (a, b, c, d))
        square.paste(part, (x0, y0))
    _paste(square, patches, (left, top), zoom, um_per_px)
    shown = Image.new("RGB", square.size, OUTSIDE_THE_FIELD)
    shown.paste(square.crop((x0, y0, x1, y1)), (x0, y0))
    return shown
