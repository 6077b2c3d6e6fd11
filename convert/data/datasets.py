"""Labelled data: single-cell images, and fields with the positions of their nuclei."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from convert.data.classes import is_high_grade
from convert.data.dark_spot import around_dark_spot
from convert.data.label_table import Nucleus
from edge.base.errors import CallError, DataError
from edge.imaging.crops import crop_single_cell
from edge.imaging.cuts import Cut, cut_out
from edge.imaging.decoding import read_colour_image
from edge.imaging.pixels import Pixels
from edge.imaging.scaling import known_scale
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

    It needs no scale where the members take each image whole. One that is `off_centre` is a box
    around a whole cell. `high_grade` is set once its label is no longer the one that it came with.
    """

    path: Path
    group: str
    label: str
    um_per_px: float | None = None
    lab: str = ""
    off_centre: bool = False
    high_grade: bool | None = None
    came_as: str = ""

    def crop(self, crop_um: float | None) -> Pixels:
        """As `edge-screen classify` cuts it. A lone cell shows too little glass to normalize."""
        pixels = read_colour_image(self.path)
        if self.off_centre and crop_um:
            return around_dark_spot(pixels, round(crop_um / known_scale(self.um_per_px)))
        return crop_single_cell(pixels, crop_um, self.um_per_px)


@dataclass(frozen=True)
class DiagnosedField:
    """A picture of many cells that has a class as a whole, or whose `slide` has.

    Slides of different classes may have one name, and so one `group`.
    """

    path: Path
    group: str
    slide: str
    label: str
    um_per_px: float | None = None
    lab: str = ""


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


LabelledImage = CellImage | Field | DiagnosedField
T = TypeVar("T")
Labelled = TypeVar("Labelled", CellImage, Nucleus)


def _with_label(cell: Labelled, label: str, high_grade: bool) -> Labelled:
    return replace(cell, label=label, high_grade=bool(high_grade))


def _is_high_grade(cell: CellImage | Nucleus) -> bool:
    return is_high_grade(cell.label) if cell.high_grade is None else cell.high_grade


def evenly_spaced(fields: Sequence[T], most: int) -> Sequence[T]:
    """At `most` so many of the fields, at even steps."""
    return fields[:: max(1, -(-len(fields) // most))]


@dataclass(frozen=True)
class Dataset:
    """Every cell is counted in one order: the single-cell images, then each field's nuclei.

    The `diagnosed` fields have no labelled cells, and are only screened.
    """

    cell_images: tuple[CellImage, ...] = ()
    fields: tuple[Field, ...] = ()
    folder_order: tuple[str, ...] = ()
    """The classes in the order of their folders' names, which is how Keras numbers them."""
    folders: tuple[LabelledFolder, ...] = ()
    diagnosed: tuple[DiagnosedField, ...] = ()

    @property
    def images(self) -> tuple[LabelledImage, ...]:
        return (*self.cell_images, *self.fields, *self.diagnosed)

    @property
    def high_grade(self) -> np.ndarray:
        """Whether each cell is, by the label that it came with."""
        in_fields = [_is_high_grade(nucleus) for field in self.fields for nucleus in field.nuclei]
        return np.array([*map(_is_high_grade, self.cell_images), *in_fields], bool)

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
            diagnosed=tuple(field for field in self.diagnosed if field.group in wanted),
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
            tuple(replace(field, label=new_label(field.label)) for field in self.diagnosed),
        )

    def with_labels(
        self, labels: Iterable[str], high_grade: Iterable[bool] | None = None
    ) -> "Dataset":
        """One for each cell. Which of them are high-grade stays as it was, unless it is said."""
        given = zip(labels, self.high_grade if high_grade is None else high_grade, strict=True)
        return replace(
            self,
            cell_images=tuple(_with_label(cell, *next(given)) for cell in self.cell_images),
            fields=tuple(
                replace(field, nuclei=tuple(_with_label(n, *next(given)) for n in field.nuclei))
                for field in self.fields
            ),
        )

    def without(self, label: str) -> "Dataset":
        fields = (
            replace(field, nuclei=tuple(n for n in field.nuclei if n.label != label))
            for field in self.fields
        )
        return Dataset(
            tuple(cell for cell in self.cell_images if cell.label != label),
            tuple(field for field in fields if field.nuclei),
            tuple(name for name in self.folder_order if name != label),
            self.folders,
            tuple(field for field in self.diagnosed if field.label != label),
        )

    def two_class(self, abnormal: Collection[str]) -> "Dataset":
        def kind(label: str) -> str:
            return "abnormal" if label in abnormal else "normal"

        merged = self.with_labels(map(kind, self.labels))
        diagnosed = tuple(replace(field, label=kind(field.label)) for field in self.diagnosed)
        return replace(merged, folder_order=merged.classes, diagnosed=diagnosed)

    def regrouped(self, new_group: Callable[[LabelledImage], str]) -> "Dataset":
        return replace(
            self,
            cell_images=tuple(replace(cell, group=new_group(cell)) for cell in self.cell_images),
            fields=tuple(replace(field, group=new_group(field)) for field in self.fields),
            diagnosed=tuple(replace(field, group=new_group(field)) for field in self.diagnosed),
        )

    def crops(self, cut: Cut | None, *, normalize: bool = True) -> Iterator[Pixels]:
        """Each cell as the rig would cut it, at its own image's resolution."""
        for cell in self.cell_images:
            yield cell.crop(cut if isinstance(cut, float | int) else None)
        for field in self.fields:
            if cut is None:
                raise CallError("These models take whole single-cell images, not labelled fields.")
            pixels = field.read_normalized() if normalize else field.read()
            nuclei = np.array([(at.x, at.y) for at in field.nuclei], int).reshape(-1, 2)
            yield from (crop.copy() for crop in cut_out(pixels, nuclei, field.um_per_px, cut))
