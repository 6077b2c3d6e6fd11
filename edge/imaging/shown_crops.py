"""A cell's picture as a person should see it."""

import io
from collections.abc import Iterable

from PIL import Image

from edge.imaging.field_pictures import FieldPicture
from edge.imaging.jpeg import picture_in
from edge.imaging.review_crops import ReviewCrop

OUTSIDE_THE_FIELD = (205, 210, 214)

Patch = tuple[int, int, ReviewCrop]
"""A stored crop, and the pixel of the source image that it is centred on."""


def side_of_um(crop: ReviewCrop) -> float:
    with Image.open(io.BytesIO(crop.jpeg), formats=["JPEG"]) as picture:
        return picture.width * crop.um_per_px


def _paste(
    onto: Image.Image,
    patches: Iterable[Patch],
    origin: tuple[float, float],
    zoom: float,
    um_per_px: float,
) -> None:
    for x, y, crop in patches:
        patch = picture_in(crop.jpeg)
        side = round(patch.width * crop.um_per_px / um_per_px)
        corner = round(origin[0] + x * zoom - side / 2), round(origin[1] + y * zoom - side / 2)
        onto.paste(patch.resize((side, side), Image.Resampling.LANCZOS), corner)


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
    left, top = (side_px / 2 - at * zoom for at in centre)
    square = Image.new("RGB", (side_px, side_px), OUTSIDE_THE_FIELD)
    if field:
        shrunk = field.width / field.source_width / zoom
        mapping = shrunk, 0, -left * shrunk, 0, shrunk, -top * shrunk
        square = picture_in(field.jpeg).transform(
            square.size, Image.Transform.AFFINE, mapping, Image.Resampling.BICUBIC
        )
    _paste(square, patches, (left, top), zoom, um_per_px)
    edges = left, top, left + source_size[0] * zoom, top + source_size[1] * zoom
    x0, y0, x1, y1 = (min(max(round(edge), 0), side_px) for edge in edges)
    shown = Image.new("RGB", square.size, OUTSIDE_THE_FIELD)
    shown.paste(square.crop((x0, y0, x1, y1)), (x0, y0))
    return shown
