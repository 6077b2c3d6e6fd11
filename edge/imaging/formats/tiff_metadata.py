"""What microscope software and scanners say of a TIFF's picture: OME, ImageJ and plain tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np

from edge.imaging.formats.picture import stated_scale
from edge.imaging.scaling import MAX_UM_PER_PX

# ImageJ's inch and centimetre come from a photo's dots per inch, and so are left out.
_UM_IN = {"nm": 1e-3, "mm": 1e3} | dict.fromkeys(
    ("µm", "μm", "um", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"), 1.0
)
_OME_UM_IN = _UM_IN | {"cm": 1e4, "m": 1e6}
_UM_IN_RESOLUTION_UNIT = {2: 25_400, 3: 10_000}
_COMPANION = re.compile(r"(^|[\W_])(label|macro|overview|thumbnail|preview)( image)?\W*$", re.I)
_COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Stated:
    """So many `bits` of each sample are used. `colours` are the channels of red, green and blue.

    A companion is a picture of the label or of the whole glass.
    """

    um_per_px: float | None = None
    bits: int | None = None
    colours: tuple[int, ...] | None = None
    is_companion: bool = False


def stated_by(tiff: Any, series: Any) -> Stated:
    if tiff.is_ome:
        return _by_ome(tiff, series)
    key = series.keyframe
    across, down = (1 / count if count else 0 for count in key.resolution)
    if tiff.is_imagej:
        said = tiff.imagej_metadata
        um = _UM_IN.get(str(said.get("unit")).lower(), 0)
        tints = [int(np.argmax(lut[:, -1])) for lut in said.get("LUTs", ())[:3] if len(lut) == 3]
        colours = _order(tints) or _order_by_name(said.get("Labels", ())[:3])
        return Stated(stated_scale(across * um, down * um), colours=colours)
    # Only scanners tile a picture. Anywhere else its resolution is a printer's.
    um = _UM_IN_RESOLUTION_UNIT.get(key.resolutionunit, 0) * key.is_tiled
    return Stated(
        stated_scale(across * um, down * um) if across * um <= MAX_UM_PER_PX else None,
        is_companion=bool(_COMPANION.search(series.name or "")),
    )


def _by_ome(tiff: Any, series: Any) -> Stated:
    image = _ome_image(tiff, series)
    pixels = image.findall("{*}Pixels")[0]
    across, down = (
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * _OME_UM_IN.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XY"
    )
    channels = pixels.findall("{*}Channel")
    tints = [(int(each.get("Color", -1)) % 2**32).to_bytes(4)[:3] for each in channels]
    colours = _order([tint.index(max(tint)) for tint in tints])
    return Stated(
        stated_scale(across, down),
        int(pixels.get("SignificantBits", 0)) or None,
        colours or _order_by_name([each.get("Name", "") for each in channels]),
        bool(_COMPANION.search(image.get("Name", ""))),
    )


def _ome_image(tiff: Any, series: Any) -> ElementTree.Element:
    """One header may describe the pictures of many files."""
    root = ElementTree.fromstring(tiff.ome_metadata)
    images = root.findall("{*}Image")
    own = [
        each
        for each in images
        if root.get("UUID") in {uuid.text for uuid in each.findall(".//{*}UUID")}
    ]
    named = [each for each in own or images if each.get("Name", "") == series.name]
    same = [each for each in tiff.series if each.name == series.name]
    return named[same.index(series)] if len(named) == len(same) else (named or own or images)[0]


def _order_by_name(names: Sequence[str]) -> tuple[int, ...] | None:
    words = [str(name).strip().lower() for name in names]
    return _order([at for w in words for at, name in enumerate(_COLOURS) if w in (name, name[0])])


def _order(colour_of_each: list[int]) -> tuple[int, ...] | None:
    return (
        tuple(map(colour_of_each.index, range(3))) if sorted(colour_of_each) == [0, 1, 2] else None
    )
