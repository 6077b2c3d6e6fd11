"""Decoding an image file into upright RGB pixels, or saying why that cannot be done faithfully."""

import math
import os
import stat
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import PLANAR_CONFIGURATION, TiffImageFile

from edge.base.errors import CallError, ImageError

Pixels = NDArray[np.uint8]
"""RGB, of shape (height, width, 3), or with a leading axis for a batch."""
Plane = NDArray[np.uint8]
"""One colour, or grey, of shape (height, width)."""

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
# The largest camera sold for the Raspberry Pi gives 9,248 × 6,944 pixels. That is 64 megapixels,
# and 514 MB uncompressed at 16 bits with alpha.
MAX_MEGAPIXELS, MAX_SIDE_PX, MAX_IMAGE_MB = 80, 20_000, 600
# Of slide in one frame. Memory grows with it, since a frame's cells are stored together. The whole
# view through a 10× objective's eyepiece is 3 mm², in a photo of up to 11 mm².
MAX_AREA_MM2 = 12
# Pillow keeps the upper byte of 16 bits. Data of 14 bits or fewer never brings that up to 64.
_LEAST_PEAK_OF_16_BITS = 64
# Lossy WebP parts the channels of a grey pixel by up to 2 levels. An edge is a step of over 8.
_GREY_SPREAD, _EDGE_STEP = 2, 8
# Of all pixels, the edges that make a picture more than empty glass; of those, the grey ones that
# make it greyscale, which leaves room for a coloured scale bar.
_MIN_EDGE_SHARE, _GREY_EDGE_SHARE = 0.005, 0.9
_BAND_ROWS = 16
# Up to this size the copies are small, and bands would take a third longer.
_WHOLE_UP_TO_PX = 1_500_000

_TOO_LARGE = (
    f"has more than {MAX_MEGAPIXELS} megapixels, or {MAX_SIDE_PX:,} pixels a side:"
    " capture at a lower resolution."
)
_GREYSCALE = "is greyscale, and the models need colour: capture it in colour."
_SAVE_AGAIN = "save it again as 8-bit RGB."
# What Pillow's decoders raise for a damaged file.
_DAMAGE = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    EOFError,
    struct.error,
)


class _UnfitError(Exception):
    """The rest of a sentence that begins with the file's name."""


def read_image(path: str | Path, um_per_px: float | None = None) -> Pixels:
    """Decode a file, turned upright as its EXIF data says. Alpha and profiles are ignored.

    With a scale, one that shows too much of a slide to be screened is refused from its header.
    """
    try:
        with _opened(path) as image:
            return _decode(image, um_per_px)
    except _UnfitError as error:
        cause = str(error)
    except Image.DecompressionBombError:
        cause = _TOO_LARGE
    except UnidentifiedImageError:
        cause = (
            "is not a JPEG, PNG, BMP, TIFF or WebP image that can be read: copy it again, or save"
            " it as an 8-bit PNG."
        )
    # A damaged length can ask for gigabytes, and that must not end the scan of the other files.
    except MemoryError:
        cause = "needs more memory than is free: copy it again, or capture at a lower resolution."
    except _DAMAGE as error:
        detail = getattr(error, "strerror", None) or error
        cause = f"cannot be read ({detail}): capture or copy it again."
    raise ImageError(f"{path} {cause}")


def claimed_megapixels(path: str | Path) -> float:
    """From the header alone, and 0 for no picture. What is wrong is found when it is read."""
    try:
        with _opened(path) as image:
            with suppress(_UnfitError):
                _seek_only_picture(image)
            return image.width * image.height / 1e6
    except Image.DecompressionBombError:
        return math.inf
    except (_UnfitError, MemoryError, *_DAMAGE):
        return 0


@contextmanager
def _opened(path: str | Path) -> Iterator[ImageFile]:
    # Checked first: opening a pipe would wait for ever, and opening a WebP reads all of it.
    found = os.stat(path)
    if not stat.S_ISREG(found.st_mode):
        raise _UnfitError("is not an ordinary file: save the picture to the disk first.")
    if found.st_size == 0:
        raise _UnfitError("is empty: capture or copy it again.")
    if found.st_size > MAX_IMAGE_MB * 1_000_000:
        raise _UnfitError(f"is larger than {MAX_IMAGE_MB} MB: {_SAVE_AGAIN}")
    # Given a name, Pillow maps some TIFFs into memory, and then garbles those that are turned.
    with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
        yield Image.open(file, formats=FORMATS)


def _decode(image: ImageFile, um_per_px: float | None) -> Pixels:
    _seek_only_picture(image)
    if image.width * image.height > MAX_MEGAPIXELS * 1e6 or max(image.size) > MAX_SIDE_PX:
        raise _UnfitError(_TOO_LARGE)
    if um_per_px and (why := _too_much_slide(*image.size, um_per_px)):
        raise _UnfitError(why)
    # Pillow would clip these to white, which would pass for empty glass.
    if image.mode.startswith(("I", "F")):
        raise _UnfitError(_GREYSCALE)
    if image.mode == "CMYK":
        raise _UnfitError("holds a printer's colours (CMYK), not the camera's: use the original.")
    deep = _has_16_bits(image)
    pixels = _pixels_of(_upright(image))
    if deep and pixels.max() < _LEAST_PEAK_OF_16_BITS:
        raise _UnfitError(
            "is nearly black, as 10- to 14-bit data is in a 16-bit file: export it from the"
            " camera's program as 8-bit RGB."
        )
    return pixels


def _seek_only_picture(image: ImageFile) -> None:
    """Previews do not count: an MPO's further pictures, and the pages that a TIFF marks so."""
    if isinstance(image, TiffImageFile):
        pages = enumerate(ImageSequence.Iterator(image))
        marks = ((at, page.getexif().get(ExifTags.Base.NewSubfileType, 0)) for at, page in pages)
        full = list(islice((at for at, mark in marks if not mark & 1), 2))
        if not full:
            raise _UnfitError(f"shows only a preview, as a camera's raw file does: {_SAVE_AGAIN}")
        image.seek(full[0])
        several = len(full) > 1
    else:
        several = image.format != "MPO" and getattr(image, "is_animated", False)
    if several:
        raise _UnfitError("holds several pictures: save each as a colour image of its own.")


def _has_16_bits(image: ImageFile) -> bool:
    if not isinstance(image, TiffImageFile):
        return image.format == "PNG" and any(";16" in str(tile[3]) for tile in image.tile)
    deep = 16 in image.tag_v2.get(ExifTags.Base.BitsPerSample, ())
    # Pillow reads such planes as if they had 8 bits, with no error.
    if deep and image.tag_v2.get(PLANAR_CONFIGURATION) == 2 and image.info["compression"] == "raw":
        raise _UnfitError(f"keeps its 16-bit colours in separate planes: {_SAVE_AGAIN}")
    return deep


def _upright(image: ImageFile) -> Image.Image:
    image.load()
    # Loading turns a TIFF, and Pillow 9 then leaves the tag that would have it turned again.
    if image.format == "TIFF" or image.getexif().get(ExifTags.Base.Orientation, 1) == 1:
        return image
    turned = ImageOps.exif_transpose(image)
    image.close()
    return turned


def _pixels_of(image: Image.Image) -> Pixels:
    """In bands, because converting a whole picture holds two or three more copies of it."""
    if image.mode == "RGB" and image.width * image.height <= _WHOLE_UP_TO_PX:
        return np.array(image)
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, _BAND_ROWS):
        band = image.crop((0, top, image.width, min(top + _BAND_ROWS, image.height)))
        pixels[top : top + _BAND_ROWS] = np.asarray(band.convert("RGB"))
    image.close()
    return pixels


def require_pixels(array: np.ndarray) -> Pixels:
    """A caller's own array, held to what `read_image` gives."""
    if not (array.dtype == np.uint8 and array.ndim == 3 and array.shape[2] == 3 and array.size):
        raise CallError(
            "A picture is a uint8 array of shape (height, width, 3), in RGB order, not"
            f" {array.dtype} of shape {array.shape}."
        )
    if array.size / 3 > MAX_MEGAPIXELS * 1e6 or max(array.shape) > MAX_SIDE_PX:
        raise ImageError(f"The array {_TOO_LARGE}")
    return np.ascontiguousarray(array)


def _too_much_slide(width: int, height: int, um_per_px: float) -> str | None:
    area_mm2 = width * height * (um_per_px / 1000) ** 2
    if area_mm2 <= MAX_AREA_MM2:
        return None
    return (
        f"shows {area_mm2:.1f} mm² of slide at {um_per_px:g} µm per pixel, and one frame may show"
        f" {MAX_AREA_MM2}: check the scale, use a stronger objective, or cut the picture up."
    )


def require_area_within_limit(pixels: Pixels, um_per_px: float, name: str) -> None:
    if why := _too_much_slide(pixels.shape[1], pixels.shape[0], um_per_px):
        raise ImageError(f"{name} {why}")


def require_colour(pixels: Pixels, name: str | Path) -> Pixels:
    """Refuse greyscale, on which the models' answers would be wrong. Empty glass passes."""
    step = max(4, max(pixels.shape) // 500)
    red, green, blue = pixels[::step, ::step].transpose(2, 0, 1).astype(np.int16)
    spread = np.maximum(abs(red - green), abs(blue - green))
    # Judged where there is something to see, since the glass between cells is grey in any picture.
    at_edges = spread[:, 1:][abs(np.diff(green)) > _EDGE_STEP]
    nearly_grey = (
        at_edges.size > _MIN_EDGE_SHARE * spread.size
        and np.mean(at_edges <= _GREY_SPREAD) > _GREY_EDGE_SHARE
    )
    if nearly_grey or (not spread.any() and green.min() != green.max()):
        raise ImageError(f"{name} {_GREYSCALE}")
    return pixels


def read_colour_image(path: str | Path) -> Pixels:
    return require_colour(read_image(path), path)
