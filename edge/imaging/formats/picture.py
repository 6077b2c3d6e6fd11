"""What every reader gives, and how it refuses."""

import struct
import warnings
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from importlib import import_module
from pathlib import Path
from typing import Any

from edge.base.errors import ImageError
from edge.imaging.pixels import Pixels, Region

# A pixel that is said to be larger than this, or smaller, has a printer's or a default's size.
STATED_UM_PER_PX = (0.001, 20.0)
MAX_UNSQUARENESS = 0.02

DAMAGED = "is cut off or damaged: copy it again."
SEVERAL = "holds several pictures: save each as a colour image of its own."
CMYK = "holds a printer's colours (CMYK), not the camera's: use the original."
_NEEDS_64_BITS = "which edge-screen installs on a 64-bit system: read the file on one."
# What the libraries raise for a damaged file.
_DAMAGE = (
    OSError, SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, EOFError,
    RuntimeError, AttributeError, AssertionError, struct.error, zlib.error,
)  # fmt: skip


class UnfitError(Exception):
    """The rest of a sentence that begins with the file's name."""


class NoPictureError(UnfitError):
    """No reader has recognised the file."""


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Whatever a reader raises within the block becomes an ImageError of one sentence."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnfitError as error:
        raise ImageError(f"{name} {error}") from error
    # A damaged length can ask for gigabytes, and that must not end the scan of the other files.
    except MemoryError:
        cause = "needs more memory than is free: copy it again, or capture at a lower resolution."
        raise ImageError(f"{name} {cause}") from None
    except _DAMAGE as error:
        detail = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        raise ImageError(f"{name} cannot be read ({detail}): capture or copy it again.") from None


def library(module: str, remedy: str = _NEEDS_64_BITS) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise UnfitError(f"needs the library {module}, {remedy}") from None


def stated_scale(across: float | None, down: float | None) -> float | None:
    """From a pixel's width and height in µm, if a file gives them and means them."""
    least, most = STATED_UM_PER_PX
    if not (across and least < across < most):
        return None
    if down and least < down < most and abs(down / across - 1) > MAX_UNSQUARENESS:
        raise UnfitError(
            f"has pixels of {across:g} × {down:g} µm, which would distort its cells: export it with"
            " square pixels."
        )
    return float(f"{across:.6g}")


class Kind(Enum):
    PICTURE = auto()
    SLIDE = auto()
    """A scanner's file, or a pyramid."""
    VIDEO = auto()


class Picture(ABC):
    """An open file, for one thread. Call its methods while `refusing`.

    `um_per_px` is the scale that it states. Files of one `series` are parts of one slide.
    """

    name = ""
    kind = Kind.PICTURE
    width: int
    height: int
    um_per_px: float | None = None
    series: str | None = None
    is_tiled = False

    def whole(self) -> Pixels:
        return self.region(Region(0, 0, self.width, self.height))

    def jpeg(self, most_bytes: float) -> bytes | None:
        """The file as `whole` will give it, if it is a plain JPEG of no more bytes. Ask first."""
        return None

    def prepare_for_tiles(self, scratch: Path) -> None:  # noqa: B027
        """Regions will be asked for row by row. A folder on a disk is there for what must wait."""

    @abstractmethod
    def region(self, region: Region) -> Pixels:
        """Black where nothing was scanned."""

    def reduced_region(self, region: Region, at_most: float) -> Pixels | None:
        """From a smaller copy that the file holds, if one is reduced by no more than that."""
        return None

    @abstractmethod
    def close(self) -> None: ...
