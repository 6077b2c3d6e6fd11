"""What every annotation format comes down to: classed boxes on a named image."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError

import cv2
import numpy as np
from yaml import YAMLError

from edge.base.errors import DataError

MAX_FILE_MB = 500


@dataclass(frozen=True)
class Shape:
    """Centred on `x`, `y`. A point has no width or height."""

    label: str
    x: float
    y: float
    width: float = 0.0
    height: float = 0.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.x, self.y, self.width, self.height))):
            raise ValueError("a position is not a number")
        if not (self.label.strip() and self.label.isprintable()):
            raise ValueError(f"{self.label!r} is no class name")


@dataclass(frozen=True)
class LabelledPicture:
    """What the file `source` says of an image, which has one of `names`, and of its `size`.

    The shapes of a `relative` one are in shares of the image's width and height.
    """

    source: Path
    names: tuple[str, ...]
    shapes: tuple[Shape, ...]
    size: tuple[int, int] | None = None
    relative: bool = False


def box(label: str, left: float, top: float, right: float, bottom: float) -> Shape:
    middle = (left + right) / 2, (top + bottom) / 2
    return Shape(label, *middle, abs(right - left), abs(bottom - top))


def outline(label: str, corners: Sequence[float] | Sequence[Sequence[float]]) -> Shape:
    """At its centre of area. `corners` are pairs of x and y, flat or not."""
    points = np.array(corners, float).reshape(-1, 2)
    # OpenCV works in float32, and takes an area under a pixel's for none.
    spread = float(np.ptp(points, axis=0).max()) or 1.0
    moments = cv2.moments(((points - points[0]) * 1000 / spread).astype(np.float32))
    centre = points.mean(axis=0)
    if moments["m00"]:
        offset = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        centre = points[0] + offset * spread / 1000
    return Shape(label, *centre.tolist(), *np.ptp(points, axis=0).tolist())


def content_of(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_FILE_MB * 1e6:
        raise DataError(f"{path} is not an ordinary file of at most {MAX_FILE_MB} MB.")
    return path.read_bytes()


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Whatever is amiss in the file becomes one sentence."""
    try:
        yield
    except KeyError as error:
        raise DataError(f"{path} cannot be read as {kind}: it lacks {error}.") from error
    except (
        *(AttributeError, IndexError, OverflowError, ParseError, RecursionError),
        *(TypeError, ValueError, YAMLError),
    ) as error:
        cause = " ".join(str(error).split())[:200]
        raise DataError(f"{path} cannot be read as {kind} ({cause}).") from error
