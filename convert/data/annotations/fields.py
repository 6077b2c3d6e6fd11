"""From annotations to labelled fields, each shape as the point of its nucleus."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from convert.data.annotations.finding import Images
from convert.data.annotations.shapes import LabelledPicture, Shape
from convert.data.classes import canonical, class_key
from convert.data.dark_spot import dark_spot
from convert.data.label_table import Nucleus
from edge.base.errors import DataError
from edge.imaging.decoding import read_colour_image
from edge.imaging.pixels import Pixels

log = logging.getLogger(__name__)

# Hardly any nucleus is as wide, so shapes whose median is must be around whole cells.
WHOLE_CELL_UM = 22
# Beside Bethesda's abnormal classes, these can only mean its own.
_LOOSE_NAMES = {"negative": "NILM", "normal": "NILM", "carcinoma": "SCC", "cancer": "SCC"}
_ROBOFLOW = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))?\.rf\.\w+$", re.IGNORECASE)


def original_stem(path: Path) -> str:
    """Roboflow adds a hash, and another to each altered copy, which must stay in its group."""
    return _ROBOFLOW.sub("", path.stem)


def _in_pixels(picture: LabelledPicture, path: Path, size: tuple[int, ...]) -> list[Shape]:
    if picture.size and picture.size != size:
        stated, found = ("{}×{}".format(*each) for each in (picture.size, size))
        raise DataError(
            f"{picture.source} says that {path.name} is {stated}, and it is {found}: was the image"
            " resized or turned after it was labelled?"
        )
    across, down = size if picture.relative else (1, 1)
    return [
        replace(s, x=s.x * across, y=s.y * down, width=s.width * across, height=s.height * down)
        for s in picture.shapes
    ]


def _usual_size(shapes: Iterable[Shape]) -> tuple[int, int] | None:
    """That of most, where they were drawn around points."""
    sizes = Counter((round(shape.width), round(shape.height)) for shape in shapes)
    ((size, count),) = sizes.most_common(1)
    return size if count > sizes.total() / 2 else None


def _unclipped(middle: float, length: float, usual: int, limit: int) -> float:
    """Along one axis: the middle of a box of the usual length, which an edge may have cut."""
    if length < usual - 0.5 and middle - length / 2 <= 1:
        return middle + length / 2 - usual / 2
    if length < usual - 0.5 and middle + length / 2 >= limit - 1:
        return middle - length / 2 + usual / 2
    return middle


def _at_dark_spot(shape: Shape, pixels: Pixels) -> Shape:
    left, top = max(0, int(shape.x - shape.width / 2)), max(0, int(shape.y - shape.height / 2))
    cell = pixels[top : int(shape.y + shape.height / 2), left : int(shape.x + shape.width / 2)]
    if not cell.size:
        return shape
    across, down = dark_spot(cell)
    return replace(shape, x=left + across * cell.shape[1], y=top + down * cell.shape[0])


def _bethesda(labels: Iterable[str]) -> dict[str, str]:
    names = {label: canonical(label) for label in labels}
    if {"LSIL", "HSIL"} & {*names.values()}:
        return {label: _LOOSE_NAMES.get(class_key(name), name) for label, name in names.items()}
    return names


def nuclei_of(
    pictures: Sequence[LabelledPicture], images: Images, um_per_px: float
) -> Mapping[Path, list[Nucleus]]:
    """Images with no label are left out, since nobody may have looked at them."""
    shapes: dict[Path, list[Shape]] = defaultdict(list)
    sizes = {}
    for picture in (picture for picture in pictures if picture.shapes):
        path = images.of(picture)
        sizes[path] = read_colour_image(path).shape[1::-1]
        shapes[path] += _in_pixels(picture, path, sizes[path])
    every = [shape for of_image in shapes.values() for shape in of_image]
    if not every:
        raise DataError(f"{pictures[0].source} and the files with it label no cell with a class.")
    usual, names = _usual_size(every), _bethesda({shape.label for shape in every})
    side_um = um_per_px * np.median([(shape.width * shape.height) ** 0.5 for shape in every])
    if whole_cells := not usual and side_um > WHOLE_CELL_UM:
        log.info("The labels are around whole cells: each one's darkest spot is its nucleus.")
    nuclei = defaultdict(list)
    for path, of_image in shapes.items():
        if whole_cells:
            pixels = read_colour_image(path)
            of_image[:] = [_at_dark_spot(shape, pixels) for shape in of_image]
        for shape in of_image:
            x, y, (width, height) = shape.x, shape.y, sizes[path]
            if usual and shape.width:
                x = _unclipped(x, shape.width, usual[0], width)
                y = _unclipped(y, shape.height, usual[1], height)
            if not (-1 <= x <= width + 1 and -1 <= y <= height + 1):
                raise DataError(f"A label at {x:.0f}, {y:.0f} lies outside {path}.")
            at = np.clip([round(x), round(y)], 0, [width, height]).tolist()
            nuclei[path].append(Nucleus(at[0], at[1], names[shape.label]))
    return nuclei
