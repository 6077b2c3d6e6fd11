"""Reading labelled data as it lies on disk, the public data sets just as they are downloaded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import TypeVar

from convert.data.annotations import finding
from convert.data.annotations.fields import nuclei_of, original_stem
from convert.data.classes import canonical, class_key, known_abnormal
from convert.data.datasets import CellImage, Dataset, DiagnosedField, Field, LabelledFolder
from convert.data.label_table import Nucleus, read_label_table
from convert.data.laboratories import (
    SPLIT_FOLDERS,
    default_labs,
    warn_of_shared_names,
    with_labs_apart,
)
from edge.base.errors import CallError, DataError
from edge.imaging.folders import images_in, visible_in
from edge.imaging.scaling import known_scale

# Also ends a loop of links.
MAX_FOLDER_DEPTH = 6
_COLORECTAL_SLIDE = re.compile(r"CRC-Prim-HE-\d+", re.IGNORECASE)
_NO_CLASSES = {"images", "jpegimages", "masks", "labels", "annotations"}
_NO_SLIDE = re.compile(r"(obj_)?(train|val|test).*|(jpeg)?images?", re.IGNORECASE)

T = TypeVar("T")


def group_of(stem: str) -> str:
    """A file's name up to its first word with a digit: `slide7` of `slide7_12`."""
    match = _COLORECTAL_SLIDE.search(stem) or re.match(r".*?\d[^_ -]*", stem)
    return (match.group() if match else stem).casefold()


def read_datasets(
    roots: Sequence[Path], scales: Sequence[float | None] = (), labs: Sequence[str] = ()
) -> Dataset:
    """Read folders of any layout into one data set.

    `scales`, in µm per pixel, and `labs` each have no entry, one for all, or one for each folder.
    """
    scale_of, lab_of = for_each(roots, scales, "--um-per-px"), for_each(roots, labs, "--lab")
    contents = {root: _read_folder(root, scale_of.get(root)) for root in dict.fromkeys(roots)}
    lab_of = lab_of or default_labs(contents)
    parts = [(part, lab_of[root]) for root, part in contents.items()]
    folder_names = sorted({name for part, _ in parts for name in part.folder_order})
    data = Dataset(
        tuple(replace(cell, lab=lab) for part, lab in parts for cell in part.cell_images),
        tuple(replace(field, lab=lab) for part, lab in parts for field in part.fields),
        tuple(map(canonical, folder_names)),
        tuple(LabelledFolder(root, scale_of.get(root), lab_of[root]) for root in contents),
        tuple(replace(field, lab=lab) for part, lab in parts for field in part.diagnosed),
    )
    if not labs:
        warn_of_shared_names(data)
    spelling = {class_key(name): name for name in reversed(data.classes)}
    return with_labs_apart(data).relabelled(lambda label: spelling.get(class_key(label), label))


def for_each(roots: Sequence[Path], values: Sequence[T], option: str) -> dict[Path, T]:
    """The value of an option for each folder, or for none if it was not given."""
    if len(values) not in (0, 1, len(roots)):
        raise CallError(
            f"{option} is given {len(values)} times for {len(roots)}"
            f" folder{'s' * (len(roots) > 1)} of images: give it once for all, or once for each in"
            " their order."
        )
    paired: dict[Path, T] = {}
    for root, value in zip(roots, cycle(values)):
        if paired.setdefault(root, value) != value:
            raise CallError(f"{root} is given twice, with different values of {option}.")
    return paired


def _read_folder(root: Path, um_per_px: float | None) -> Dataset:
    if not root.exists():
        raise CallError(f"There is no folder of labelled data at {root}.")
    is_annotation = root.is_file() and root.suffix.lower() in finding.SUFFIXES
    inner = _unwrapped(root)
    if not is_annotation and (table := _label_table(inner)):
        try:
            return _of_fields(_in_table(table), known_scale(um_per_px))
        except DataError:  # It may be a table of something else, beside annotations.
            if root.is_file() or not (annotated := _annotated(root, inner, um_per_px)):
                raise
            return annotated
    if annotated := _annotated(root, inner, um_per_px):
        return annotated
    if um_per_px is not None:
        known_scale(um_per_px)
    folders = _class_folders(inner)
    return Dataset(
        tuple(cell for folder in folders for cell in _read_class(folder, um_per_px)),
        folder_order=tuple(folder.name for folder in folders),
        diagnosed=tuple(field for folder in folders for field in _beside_cells(folder, um_per_px)),
    )


def _annotated(root: Path, inner: Path, um_per_px: float | None) -> Dataset | None:
    """`root` may be one annotation file, whose images are beside it or beside its folder."""
    home = root if root.is_dir() else root.absolute().parent
    if root.is_file() and not any(map(images_in, _tree(home))):
        home = home.parent
    places = list(_tree(home))
    images = finding.Images([path for place in places for path in images_in(place)])
    files = [path for place in places for path in visible_in(place) if not path.is_dir()]
    folders = _with_images(inner) if root.is_dir() else []
    if folders and all(map(_is_class, folders)):
        files = [path for path in files if images.named(path.stem)]
    alone = root.is_file() and root.suffix.lower() not in (".yaml", ".yml")
    if pictures := finding.labelled_pictures([root] if alone else files, images):
        scale = known_scale(um_per_px)
        return _of_fields(nuclei_of(pictures, images, scale), scale)
    if root.is_file():
        raise _unknown_layout(root)
    return None


def _is_class(folder: Path) -> bool:
    return known_abnormal(canonical(folder.name)) is not None


def _unknown_layout(root: Path) -> DataError:
    return DataError(
        f"{root} holds no labels. These were looked for: a folder of images for each class; a CSV"
        f" of nucleus positions beside its images; {finding.LOOKED_FOR}."
    )


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in visible_in(folder) if path.is_dir()]


def _tree(folder: Path, depth: int = 0) -> Iterator[Path]:
    if depth > MAX_FOLDER_DEPTH:
        raise DataError(f"{folder} is nested more than {MAX_FOLDER_DEPTH} folders deep.")
    yield folder
    for subfolder in _subfolders(folder):
        yield from _tree(subfolder, depth + 1)


def _with_images(root: Path) -> list[Path]:
    return [folder for folder in _subfolders(root) if any(map(images_in, _tree(folder)))]


def _unwrapped(root: Path) -> Path:
    """Past the lone folders that unpacking an archive leaves around the data."""
    while not _label_table(root) and len(inner := _with_images(root)) == 1:
        if _is_class(inner[0]) or not (_with_images(inner[0]) or _label_table(inner[0])):
            break
        root = inner[0]
    return root


def _field_images(folder: Path) -> list[Path]:
    places = [folder, *(sub for sub in _subfolders(folder) if sub.name.casefold() == "images")]
    return [path for place in places for path in images_in(place)]


def _label_table(root: Path) -> Path | None:
    if root.is_file():
        return root
    tables = [path for path in visible_in(root) if path.suffix.lower() == ".csv"]
    if not tables or not _field_images(root):
        return None
    named = [path for path in tables if path.stem.casefold() == "classifications"] or tables
    if len(named) > 1:
        raise CallError(f"{root} holds several CSV files: give the one with the nuclei as DATA.")
    return named[0]


def _in_table(table: Path) -> dict[Path, list[Nucleus]]:
    images, nuclei_in = finding.Images(_field_images(table.parent)), dict[Path, list[Nucleus]]()
    for name, nuclei in read_label_table(table).items():
        found = images.named(name)
        if len(found) > 1:
            raise DataError(f"{table} names {name}, which is {found[0]} or {found[1]}: keep one.")
        if not found:
            raise DataError(f"{table} names {name}, which is neither beside it nor in images/.")
        nuclei_in.setdefault(found[0], []).extend(nuclei)
    return nuclei_in


def _of_fields(nuclei_in: Mapping[Path, Sequence[Nucleus]], um_per_px: float) -> Dataset:
    homes = {path.parent for path in nuclei_in if not _NO_SLIDE.fullmatch(path.parent.name)}
    slides = {home for home in homes if not _is_class(home)}

    def group(path: Path) -> str:
        """One folder alone is the data set's own, and no slide's."""
        in_slide = len(slides) > 1 and path.parent in slides
        return path.parent.name.casefold() if in_slide else group_of(original_stem(path))

    fields = (
        Field(path, group(path), (*dict.fromkeys(nuclei_in[path]),), um_per_px)
        for path in sorted(nuclei_in, key=lambda path: (path.name, path))
    )
    return Dataset(fields=tuple(fields))


def _class_folders(root: Path) -> list[Path]:
    """Those of `train`, `valid` and `test` are put together, since their groups may be mixed."""
    folders = _with_images(root)
    if {folder.name.casefold() for folder in folders} <= SPLIT_FOLDERS:
        folders = [inner for folder in folders for inner in _with_images(folder)]
    if {folder.name.casefold() for folder in folders} <= _NO_CLASSES:
        raise _unknown_layout(root)
    return folders


def _cropped(folder: Path) -> list[Path]:
    """SIPaKMeD keeps its cells in CROPPED, beside their fields, and numbers fields per class."""
    return [place for place in _tree(folder) if place.name.casefold() == "cropped"]


def _beside_cells(folder: Path, um_per_px: float | None) -> Iterator[DiagnosedField]:
    label = canonical(folder.name)
    for path in (path for place in _cropped(folder) for path in images_in(place.parent)):
        group = f"{class_key(label)}/{group_of(path.stem)}"
        yield DiagnosedField(path, group, group, label, um_per_px)


def _read_class(folder: Path, um_per_px: float | None) -> Iterator[CellImage]:
    label, cropped = canonical(folder.name), _cropped(folder)
    for place in cropped or _tree(folder):
        slides = [part for part in place.relative_to(folder).parts if part != folder.name]
        for path in _without_masks(images_in(place)):
            if cropped:
                group = f"{class_key(label)}/{group_of(path.stem)}"
            else:
                group = slides[0].casefold() if slides else group_of(original_stem(path))
            yield CellImage(path, group, label, um_per_px, came_as=label)


def _without_masks(paths: list[Path]) -> list[Path]:
    """Herlev keeps the mask of `NAME` as `NAME-d`."""
    masks = {f"{path.stem}-d".casefold() for path in paths}
    return [path for path in paths if path.stem.casefold() not in masks]
