"""Labelled data: single-cell images, and fields with the positions of their nuclei."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from convert.data.label_table import Nucleus
from edge.base.errors import CallError, DataError
from edge.imaging.crops import crop_nucleus, crop_single_cell
from edge.imaging.decoding import Pixels, read_colour_image
from edge.imaging.stain import measure_stain, normalized


@dataclass(frozen=True)
class LabelledFolder:
    """A DATA argument, with the scale and the laboratory of all the images in it."""

    path: Path
    um_per_px: float | None
    lab: str


@dataclass(frozen=True)
class CellImage:
    """A picture of one cell. Cells of one `group` share a field or slide, so are never parted.

    It needs no scale where the members take each image whole.
    """

    path: Path
    group: str
    label: str
    um_per_px: float | None = None
    lab: str = ""

    def crop(self, crop_um: float | None) -> Pixels:
        """As `edge-screen classify` cuts it. A lone cell shows too little glass to normalize."""
        return crop_single_cell(read_colour_image(self.path), crop_um, self.um_per_px)


@dataclass(frozen=True)
class Field:
    """A picture of many cells, with the positions and classes of their nuclei."""

    path: Path
    group: str
    nuclei: tuple[Nucleus, ...]
    um_per_px: float
    lab: str = ""

    def read(self) -> Pixels:
        pixels = read_colour_image(self.path)
        height, width = pixels.shape[:2]
        for nucleus in self.nuclei:
            if nucleus.x > width or nucleus.y > height:
                raise DataError(
                    f"The nucleus at {nucleus.x}, {nucleus.y} lies outside {self.path}, which is"
                    f" {width}×{height}: was the image resized after it was labelled?"
                )
        return pixels

    def read_normalized(self) -> Pixels:
        """As the models see it on the rig."""
        pixels = self.read()
        return normalized(pixels, measure_stain(pixels))

    def is_normal(self, abnormal: Collection[str]) -> bool:
        return not any(nucleus.label in abnormal for nucleus in self.nuclei)


LabelledImage = CellImage | Field


def evenly_spaced(fields: Sequence[Field], most: int) -> Sequence[Field]:
    """At `most` so many of the fields, at even steps."""
    return fields[:: max(1, -(-len(fields) // most))]


@dataclass(frozen=True)
class Dataset:
    """Every cell is counted in one order: the single-cell images, then each field's nuclei."""

    cell_images: tuple[CellImage, ...] = ()
    fields: tuple[Field, ...] = ()
    folder_order: tuple[str, ...] = ()
    """The classes in the order of their folders' names, which is how Keras numbers them."""
    folders: tuple[LabelledFolder, ...] = ()

    @property
    def images(self) -> tuple[LabelledImage, ...]:
        return (*self.cell_images, *self.fields)

    @property
    def labels(self) -> list[str]:
        in_fields = [nucleus.label for field in self.fields for nucleus in field.nuclei]
        return [cell.label for cell in self.cell_images] + in_fields

    @property
    def groups(self) -> list[str]:
        in_fields = [field.group for field in self.fields for _ in field.nuclei]
        return [cell.group for cell in self.cell_images] + in_fields

    @property
    def labs(self) -> list[str]:
        in_fields = [field.lab for field in self.fields for _ in field.nuclei]
        return [cell.lab for cell in self.cell_images] + in_fields

    @property
    def sources(self) -> list[str]:
        in_fields = [f"{f.path.name} at {n.x}, {n.y}" for f in self.fields for n in f.nuclei]
        return [
            f"{cell.path.parent.name}/{cell.path.name}" for cell in self.cell_images
        ] + in_fields

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.labels)))

    @property
    def cell_digests(self) -> frozenset[str]:
        """A digest of each cell's name, group and label."""
        cells = zip(self.sources, self.groups, self.labels, strict=True)
        return frozenset(hashlib.sha256(ascii(cell).encode()).hexdigest()[:12] for cell in cells)

    def only(self, groups: Collection[str]) -> "Dataset":
        wanted = set(groups)
        return Dataset(
            tuple(cell for cell in self.cell_images if cell.group in wanted),
            tuple(field for field in self.fields if field.group in wanted),
        )

    def relabelled(self, new_label: Callable[[str], str]) -> "Dataset":
        return Dataset(
            tuple(replace(cell, label=new_label(cell.label)) for cell in self.cell_images),
            tuple(
                replace(f, nuclei=tuple(replace(n, label=new_label(n.label)) for n in f.nuclei))
                for f in self.fields
            ),
            tuple(dict.fromkeys(map(new_label, self.folder_order))),
            self.folders,
        )

    def two_class(self, abnormal: Collection[str]) -> "Dataset":
        merged = self.relabelled(lambda label: "abnormal" if label in abnormal else "normal")
        return replace(merged, folder_order=merged.classes)

    def regrouped(self, new_group: Callable[[LabelledImage], str]) -> "Dataset":
        return replace(
            self,
            cell_images=tuple(replace(cell, group=new_group(cell)) for cell in self.cell_images),
            fields=tuple(replace(field, group=new_group(field)) for field in self.fields),
        )

    def crops(self, crop_um: float | None, *, normalize: bool = True) -> Iterator[Pixels]:
        """Each cell as the rig would cut it: `crop_um` wide, at its own image's resolution."""
        for cell in self.cell_images:
            yield cell.crop(crop_um)
        for field in self.fields:
            if crop_um is None:
                raise CallError("These models take whole single-cell images, not labelled fields.")
            pixels = field.read_normalized() if normalize else field.read()
            for at in field.nuclei:
                yield crop_nucleus(pixels, at.x, at.y, crop_um, field.um_per_px).copy()
