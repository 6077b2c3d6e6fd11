"""What the images in class folders show: a nucleus in a square, a whole cell, or a whole field.

Nothing in a folder says which, and models that are given the wrong kind fail without a sign.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from convert.data.classes import class_key
from convert.data.dark_spot import dark_spot
from convert.data.datasets import CellImage, Dataset, DiagnosedField
from edge.base.errors import ImageError
from edge.imaging.crops import crop_single_cell
from edge.imaging.decoding import read_image

IMAGES_LOOKED_AT = 120
# No cell is as wide. Without a scale, hardly any picture of one has as many pixels a side.
FIELD_UM, FIELD_PX = 120, 500
MIDDLE_UM = 24
# The median distance from an image's middle to its dark spot, in sides. It is 0.05 for CRIC's
# crops, and 0.095 or more for the whole cells of SIPaKMeD and Herlev.
OFF_CENTRE = 0.075
# Of the sides, from the tenth percentile to the ninetieth.
SAME_SIZE = 1.15


@dataclass(frozen=True, eq=False)
class Survey:
    """`sizes` (n, 2) are the widths and heights of a sample of the `images`."""

    images: tuple[CellImage, ...]
    sizes: np.ndarray
    centred: bool
    large: bool

    @property
    def um_per_px(self) -> float | None:
        return self.images[0].um_per_px

    @property
    def same_size(self) -> bool:
        low, high = np.quantile(self.sizes, (0.1, 0.9), axis=0)
        return bool((high <= SAME_SIZE * low).all())

    @property
    def square(self) -> bool:
        return bool(np.mean(np.ptp(self.sizes, axis=1) <= 1) >= 0.9)

    @property
    def of_fields(self) -> bool:
        return self.large and not self.centred

    @property
    def of_whole_cells(self) -> bool:
        return not (self.large or self.centred or self.same_size)


def sample_of(images: Sequence[CellImage]) -> Sequence[CellImage]:
    return images[:: max(1, len(images) // IMAGES_LOOKED_AT)]


def _survey(images: Sequence[CellImage]) -> Survey | None:
    sizes, offsets, larges = [], [], []
    for image in sample_of(images):
        with suppress(ImageError):  # It is named when its turn comes.
            pixels, scale = read_image(image.path), image.um_per_px
            side = (pixels.shape[0] * pixels.shape[1]) ** 0.5
            sizes.append(pixels.shape[1::-1])
            larges.append(side * scale >= FIELD_UM if scale else side >= FIELD_PX)
            middle = crop_single_cell(pixels, MIDDLE_UM if scale and larges[-1] else None, scale)
            offsets.append(np.hypot(*np.subtract(dark_spot(middle), 0.5)))
    if not sizes:
        return None
    centred, large = np.median(offsets) < OFF_CENTRE, np.mean(larges) > 0.5
    return Survey(tuple(images), np.array(sizes), bool(centred), bool(large))


def surveys(data: Dataset) -> Iterator[tuple[Path, Survey]]:
    """One for each DATA folder that has class folders, in their order."""
    for folder in data.folders:
        images = [cell for cell in data.cell_images if cell.path.is_relative_to(folder.path)]
        if survey := _survey(images):
            yield folder.path, survey


def with_whole_cells_known(data: Dataset) -> Dataset:
    """So that a square is cut around each one's nucleus, and not around its middle."""
    whole = {cell for _, each in surveys(data) if each.of_whole_cells for cell in each.images}
    cells = (replace(cell, off_centre=cell in whole) for cell in data.cell_images)
    return replace(data, cell_images=tuple(cells))


def with_fields_apart(data: Dataset, also_whole: bool) -> Dataset:
    """Class folders of fields become diagnosed fields. They stay images too if `also_whole`."""
    images = [cell for _, each in surveys(data) if each.of_fields for cell in each.images]
    fields = (
        DiagnosedField(
            c.path, c.group, f"{class_key(c.came_as)}/{c.group}", c.label, c.um_per_px, c.lab
        )
        for c in images
    )
    gone = set() if also_whole else set(images)
    cells = tuple(cell for cell in data.cell_images if cell not in gone)
    return replace(data, cell_images=cells, diagnosed=(*data.diagnosed, *fields))
