"""JPEG, PNG, BMP, WebP and HEIC, through Pillow."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edge.imaging.formats.bare_jpeg import bare_jpeg
from edge.imaging.formats.picture import CMYK, SEVERAL, Picture, UnfitError, library
from edge.imaging.formats.stitched import Stitched
from edge.imaging.formats.zeroed import require_no_zeroed_rows
from edge.imaging.pixels import GREYSCALE, Pixels, Region, too_large_for_a_frame

# 64 megapixels take 514 MB uncompressed, at 16 bits with alpha.
MAX_IMAGE_MB = 600
HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
# Pillow keeps the upper byte of 16 bits. Data of 14 bits or fewer never brings that up to 64.
_LEAST_PEAK_OF_16_BITS = 64
_BAND_ROWS = 16
# Room for a camera's settings, preview and profile, ahead of its picture.
_NOTES_BYTES = 200_000
# Up to this size the copies are small, and bands would take a third longer.
_WHOLE_UP_TO_PX = 1_500_000


def open_photo(path: Path) -> Picture | None:
    # An MRXS file is itself a JPEG, of the whole glass with its label.
    if path.suffix.lower() == ".mrxs":
        return None
    # Opening a WebP reads all of it.
    return _opened(path, ["JPEG", "PNG", "BMP"] + ["WEBP"] * _is_small(path))


def open_heic(path: Path) -> Picture | None:
    try:
        library("pi_heif").register_heif_opener(thumbnails=False, depth_images=False)
    except UnfitError:
        if path.suffix.lower() in HEIC_SUFFIXES:
            raise
        return None
    return _opened(path, ["HEIF"]) if _is_small(path) else None


def open_ycbcr_tiff(path: Path) -> Picture | None:
    return _opened(path, ["TIFF"])


def check_size(path: Path, error: type[UnfitError] = UnfitError) -> None:
    if not _is_small(path):
        raise error(f"is larger than {MAX_IMAGE_MB} MB: save it again as 8-bit RGB, or TIFF.")


def _is_small(path: Path) -> bool:
    return path.stat().st_size <= MAX_IMAGE_MB * 1e6


def _opened(path: Path, formats: list[str]) -> Picture | None:
    try:
        image = Image.open(path, formats=formats)
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError:
        return Stitched(path)
    with ExitStack() as held:
        held.callback(image.close)
        if too_large_for_a_frame(*image.size):
            return Stitched(path)
        check_size(path)
        photo = Photo(image)
        held.pop_all()
    return photo


class Photo(Picture):
    def __init__(self, image: Image.Image) -> None:
        # An MPO's further pictures are previews.
        if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
            raise UnfitError(SEVERAL)
        # Pillow would clip these to white, which would pass for empty glass.
        if image.mode.startswith(("I", "F")):
            raise UnfitError(GREYSCALE)
        if image.mode == "CMYK":
            raise UnfitError(CMYK)
        self._image, (self.width, self.height) = image, image.size
        self._is_raw = image.format == "BMP" and image.mode in ("RGB", "RGBA")
        self._pixels: Pixels | None = None

    def whole(self) -> Pixels:
        image = self._image
        deep = image.format == "PNG" and any(";16" in str(t[3]) for t in getattr(image, "tile", ()))
        pixels = _pixels_of(_upright(image))
        if deep and pixels.max() < _LEAST_PEAK_OF_16_BITS:
            raise UnfitError(
                "is nearly black, as 10- to 14-bit data is in a 16-bit file: export it from the"
                " camera's program as TIFF, or as 8-bit RGB."
            )
        return require_no_zeroed_rows(pixels) if self._is_raw else pixels

    def jpeg(self, most_bytes: float) -> bytes | None:
        image, file = self._image, getattr(self._image, "fp", None)
        if not (file and image.format in ("JPEG", "MPO") and _is_upright(image)):
            return None
        # Through the handle that is decoded, since a name may meanwhile be another picture's.
        file.seek(0)
        bare = bare_jpeg(file.read(int(most_bytes) + _NOTES_BYTES))
        return bare if bare and len(bare) <= most_bytes else None

    def prepare_for_tiles(self, scratch: Path) -> None:
        self._pixels = self.whole()
        self.height, self.width = self._pixels.shape[:2]

    def region(self, region: Region) -> Pixels:
        assert self._pixels is not None
        return self._pixels[region.rows_and_columns].copy()

    def close(self) -> None:
        self._image.close()


def _is_upright(image: Image.Image) -> bool:
    return bool(image.getexif().get(ExifTags.Base.Orientation, 1) == 1)


def _upright(image: Image.Image) -> Image.Image:
    image.load()
    if _is_upright(image):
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
