"""A cell's picture as a person should see it."""

import io

from PIL import Image

from edge.imaging.review_crops import ReviewCrop

OUTSIDE_THE_FIELD = (205, 210, 214)
JPEG_QUALITY = 92


def shown_crop(crop: ReviewCrop, edges_um: tuple[float, ...]) -> bytes:
    """A JPEG, grey past the field's left, top, right and bottom edges, measured from the nucleus.

    The stored crop is mirrored there, as the models see it. A person would take the mirror image
    for a second nucleus.
    """
    with Image.open(io.BytesIO(crop.jpeg), formats=["JPEG"]) as picture:
        side = picture.width
        left, top, right, bottom = (
            min(max(round(side / 2 + edge / crop.um_per_px), 0), side) for edge in edges_um
        )
        if (left, top, right, bottom) == (0, 0, side, side):
            return crop.jpeg
        shown, content = Image.new("RGB", picture.size, OUTSIDE_THE_FIELD), io.BytesIO()
        shown.paste(picture.crop((left, top, right, bottom)), (left, top))
    shown.save(content, "JPEG", quality=JPEG_QUALITY)
    return content.getvalue()
