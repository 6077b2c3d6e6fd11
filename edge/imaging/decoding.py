"""Opening a file with the library that knows it, or saying why it cannot be read faithfully."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from edge.base.errors import CallError, ImageError
from edge.base.i18n import _
from edge.imaging.formats.photos import check_size, open_heic, open_photo
from edge.imaging.formats.picture import Kind, NoPictureError, Picture, UnfitError, refusing
from edge.imaging.formats.scanners import open_scanner_slide
from edge.imaging.formats.tiffs import open_tiff
from edge.imaging.formats.videos import open_video
from edge.imaging.pixels import Pixels, require_colour, too_large_for_a_frame
from edge.imaging.scaling import MAX_UM_PER_PX, MIN_UM_PER_PX, SCALE_TOLERANCE

# The finest scans of a 25 × 75 mm slide are 750,000 pixels long, and take some tens of gigabytes.
# The largest glass that scanners take has 15,000 mm².
MAX_SLIDE_SIDE_PX, MAX_SLIDE_MM2, MAX_FILE_GB = 2_000_000, 20_000, 500


@dataclass(frozen=True)
class Header:
    """What a file says of itself. If it cannot be opened, that is only its `fault`, and
    whether it `is_picture` for all that."""

    kind: Kind = Kind.PICTURE
    width: int = 0
    height: int = 0
    um_per_px: float | None = None
    series: str | None = None
    is_tiled: bool = False
    fault: str | None = None
    is_picture: bool = True

    @property
    def megapixels(self) -> float:
        return self.width * self.height / 1e6

    def usable_scale(self, name: str) -> float | None:
        """The one that it states. Raises CallError if no cell can be judged at that."""
        if self.um_per_px and not MIN_UM_PER_PX <= self.um_per_px <= MAX_UM_PER_PX:
            raise CallError(
                _(
                    "%(name)s says that it is at %(scale)g µm per pixel, and cells are judged from"
                    " %(least)g to %(most)g: check its scale, or use another objective."
                )
                % {
                    "name": name,
                    "scale": self.um_per_px,
                    "least": MIN_UM_PER_PX,
                    "most": MAX_UM_PER_PX,
                }
            )
        return self.um_per_px


def header_of(path: str | Path, name: str | None = None) -> Header:
    try:
        with opened(path, name=name) as file:
            return Header(
                file.kind, file.width, file.height, file.um_per_px, file.series, file.is_tiled
            )
    except ImageError as error:
        return Header(fault=str(error), is_picture=type(error.__cause__) is UnfitError)


@contextmanager
def opened(
    path: str | Path, um_per_px: float | None = None, name: str | None = None
) -> Iterator[Picture]:
    """Raises ImageError, with the file's `name`, also if it states another scale than this."""
    name = name or os.fspath(path)
    with refusing(name):
        picture = _open(Path(path))
    with closing(picture):
        picture.name = name
        with refusing(name):
            _check(picture, um_per_px)
        yield picture


def _open(path: Path) -> Picture:
    # Checked first: opening a pipe would wait for ever.
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise NoPictureError("is not an ordinary file: save the picture to the disk first.")
    if found.st_size == 0:
        raise NoPictureError("is empty: capture or copy it again.")
    if found.st_size > MAX_FILE_GB * 1e9:
        raise NoPictureError(f"is larger than {MAX_FILE_GB} GB, which no scanner's slide is.")
    for reader in (open_photo, open_scanner_slide, open_tiff, open_heic, open_video):
        if picture := reader(path):
            return picture
    check_size(path, NoPictureError)
    raise NoPictureError(
        "is not a JPEG, PNG, BMP, WebP, HEIC or TIFF image, a scanner's slide, or an MP4 or MOV"
        " video that can be read: copy it again, or save it as one of those."
    )


def _check(picture: Picture, um_per_px: float | None) -> None:
    width, height, stated = picture.width, picture.height, picture.um_per_px
    if not 0 < min(width, height) <= max(width, height) <= MAX_SLIDE_SIDE_PX:
        raise UnfitError(
            f"says that it is {width:,} × {height:,} pixels, and a side may have up to"
            f" {MAX_SLIDE_SIDE_PX:,}: copy it again, or export it at a lower resolution."
        )
    if stated and um_per_px and abs(um_per_px / stated - 1) > SCALE_TOLERANCE:
        raise UnfitError(
            f"says that it is at {stated:g} µm per pixel, and the scan is at {um_per_px:g}: check"
            " which is right."
        )
    if (scale := um_per_px or stated) and width * height * (scale / 1000) ** 2 > MAX_SLIDE_MM2:
        raise UnfitError(
            f"would show more than {MAX_SLIDE_MM2:,} mm² at {scale:g} µm per pixel, which no slide"
            " has: check the scale."
        )


def read_image(path: str | Path, um_per_px: float | None = None, name: str | None = None) -> Pixels:
    """One field, turned upright as its file says. Alpha and profiles are ignored.

    One that is too large, or does not fit the scale, is refused from its header.
    """
    return read_with_jpeg(path, um_per_px, name, 0)[0]


def read_with_jpeg(
    path: str | Path, um_per_px: float | None, name: str | None, most_bytes_per_px: float
) -> tuple[Pixels, bytes | None]:
    """As `read_image`, and the JPEG that holds just those pixels if the file is one so small."""
    with opened(path, um_per_px, name) as picture, refusing(picture.name):
        if why := too_large_for_a_frame(picture.width, picture.height, um_per_px):
            raise UnfitError(why)
        most_bytes = most_bytes_per_px * picture.width * picture.height
        jpeg = picture.jpeg(most_bytes) if most_bytes else None
        return picture.whole(), jpeg


def read_colour_image(path: str | Path, um_per_px: float | None = None) -> Pixels:
    return require_colour(read_image(path, um_per_px), path)
